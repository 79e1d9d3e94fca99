#include "formats/ffr/chunks.h"

#include <fmt/core.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/text.h"

namespace footfall::ffr {

namespace {

constexpr int kCompressionLevel = 1;
constexpr size_t kHeadBytes = kSyncWord.size() + sizeof(ChunkHeader);

uint64_t checksum(const ChunkHeader& header, std::string_view payload) {
  const uint64_t seed = XXH3_64bits_withSeed(&header, offsetof(ChunkHeader, checksum), kVersion);
  return XXH3_64bits_withSeed(payload.data(), payload.size(), seed);
}

}  // namespace

std::string file_header() {
  ByteWriter out;
  out.bytes(kMagic);
  out.fixed(FileHeader{});
  return out.take();
}

ChunkPacker::ChunkPacker() : zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx) {}

std::string_view ChunkPacker::pack(ChunkType type, std::span<const std::string_view> sections) {
  size_t end = kHeadBytes;
  for (const std::string_view section : sections) {
    const size_t start = end + sizeof(uint32_t);
    const size_t room = ZSTD_compressBound(section.size());
    if (buffer_.size() < start + room) buffer_.resize(start + room);
    const size_t packed = ZSTD_compressCCtx(zstd_.get(), &buffer_[start], room, section.data(),
                                            section.size(), kCompressionLevel);
    if (ZSTD_isError(packed) != 0) throw Error(std::string("zstd: ") + ZSTD_getErrorName(packed));
    const auto length = static_cast<uint32_t>(packed);
    std::memcpy(&buffer_[end], &length, sizeof length);
    end = start + packed;
  }
  if (buffer_.size() < end) buffer_.resize(end);
  ChunkHeader header{sequence_++, type, static_cast<uint32_t>(end - kHeadBytes)};
  header.checksum = checksum(header, {buffer_.data() + kHeadBytes, header.payload_bytes});
  kSyncWord.copy(buffer_.data(), kSyncWord.size());
  std::memcpy(&buffer_[kSyncWord.size()], &header, sizeof header);
  return {buffer_.data(), end};
}

ChunkScanner::ChunkScanner(Input& input, Losses& losses)
    : input_(input), losses_(losses), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  const size_t bytes = kMagic.size() + sizeof(FileHeader);
  const std::string_view head = input.peek(bytes);
  if (head.size() < bytes || !head.starts_with(kMagic)) return;  // next() finds it to be damage
  const auto header = ByteReader(head.substr(kMagic.size())).fixed<FileHeader>();
  if (header.version != ~header.inverted_version) return;
  if (header.version != kVersion) {
    throw Error(
        fmt::format("{} is of format version {}, and this footfall reads version {}; use a "
                    "newer footfall",
                    input.name(), header.version, kVersion));
  }
  input.skip(bytes);
}

std::optional<ChunkHeader> ChunkScanner::sound_chunk_here() {
  std::string_view bytes = input_.peek(kHeadBytes);
  if (bytes.size() < kHeadBytes || !bytes.starts_with(kSyncWord)) return std::nullopt;
  const auto header = ByteReader(bytes.substr(kSyncWord.size())).fixed<ChunkHeader>();
  // False sync words, each claiming a long payload, must not make the search quadratic.
  const uint64_t allowance = 4 * (kMaxPayloadBytes + input_.offset()) - searched_bytes_;
  if (header.payload_bytes > std::min(kMaxPayloadBytes, allowance)) return std::nullopt;
  searched_bytes_ += header.payload_bytes;
  bytes = input_.peek(kHeadBytes + header.payload_bytes).substr(kHeadBytes, header.payload_bytes);
  if (bytes.size() < header.payload_bytes || checksum(header, bytes) != header.checksum) {
    return std::nullopt;
  }
  return header;
}

void ChunkScanner::skip_to_sync_word() {
  input_.skip(1);
  while (true) {
    const std::string_view bytes = input_.peek(kSyncWord.size());
    if (bytes.size() < kSyncWord.size()) return input_.skip(bytes.size());
    if (const size_t at = bytes.find(kSyncWord); at != bytes.npos) return input_.skip(at);
    input_.skip(bytes.size() - kSyncWord.size() + 1);
  }
}

std::optional<ChunkScanner::Chunk> ChunkScanner::next() {
  const uint64_t start = input_.offset();
  std::optional<ChunkHeader> header;
  while (!input_.peek(1).empty()) {
    // A chunk that comes again, or out of order, would count its accesses twice.
    if ((header = sound_chunk_here()) && header->sequence >= sequence_) break;
    header.reset();
    skip_to_sync_word();
  }

  const uint64_t offset = input_.offset();
  if (offset > start) {
    losses_.add("damaged-chunk",
                fmt::format("{}: {} at offset {} hold no sound chunk", input_.name(),
                            counted(offset - start, "byte"), start));
  } else if (header && header->sequence > sequence_) {
    losses_.add("damaged-chunk",
                fmt::format("{}: chunks are missing at offset {}", input_.name(), offset),
                header->sequence - sequence_);
  }
  if (!header) return std::nullopt;

  sequence_ = header->sequence + 1;
  const size_t bytes = kHeadBytes + header->payload_bytes;
  const Chunk chunk{header->type, offset,
                    input_.peek(bytes).substr(kHeadBytes, header->payload_bytes)};
  input_.skip(bytes);
  return chunk;
}

std::string_view ChunkScanner::section(const Chunk& chunk, size_t index, std::string& buffer,
                                       size_t padding) {
  ByteReader payload(chunk.payload);
  std::string_view packed;
  for (size_t i = 0; i <= index; ++i) packed = payload.bytes(payload.fixed<uint32_t>());

  const uint64_t bytes = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (bytes > kMaxSectionBytes) throw BadData("a section is too large, or has no size");
  if (buffer.size() < bytes + padding) buffer.resize(bytes + padding);
  if (ZSTD_decompressDCtx(zstd_.get(), buffer.data(), bytes, packed.data(), packed.size()) !=
      bytes) {
    throw BadData("a section does not decompress");
  }
  return {buffer.data(), bytes};
}

}  // namespace footfall::ffr
