#include "formats/ffr/chunks.h"

#include <fmt/format.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/text.h"

namespace footfall::ffr {

namespace {

constexpr int kCompressionLevel = 1;

uint64_t checksum(const ChunkHeader& header, std::string_view payload) {
  const uint64_t seed =
      XXH3_64bits_withSeed(&header, offsetof(ChunkHeader, checksum), kChecksumSeed);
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
  size_t end = kChunkHeadBytes;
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
  ChunkHeader header{sequence_++, type, static_cast<uint32_t>(end - kChunkHeadBytes)};
  header.checksum = checksum(header, {buffer_.data() + kChunkHeadBytes, header.payload_bytes});
  kSyncWord.copy(buffer_.data(), kSyncWord.size());
  std::memcpy(&buffer_[kSyncWord.size()], &header, sizeof header);
  return {buffer_.data(), end};
}

std::optional<ChunkHeader> chunk_header_in(std::string_view bytes) {
  if (bytes.size() < kChunkHeadBytes || !bytes.starts_with(kSyncWord)) return std::nullopt;
  return ByteReader(bytes.substr(kSyncWord.size())).fixed<ChunkHeader>();
}

bool is_sound(const ChunkHeader& header, std::string_view payload) {
  return payload.size() == header.payload_bytes && checksum(header, payload) == header.checksum;
}

ChunkScanner::ChunkScanner(Input& input, std::span<const uint64_t> offsets)
    : input_(input), has_choice_(!offsets.empty()), chosen_(offsets) {
  const size_t bytes = kMagic.size() + sizeof(FileHeader);
  const std::string_view head = input.peek(bytes);
  if (head.size() < bytes || !head.starts_with(kMagic)) return;  // next() finds it to be damage
  const auto header = ByteReader(head.substr(kMagic.size())).fixed<FileHeader>();
  if (header.version != ~header.inverted_version) return;
  if (header.version == 0 || header.version > kVersion) {
    throw Error(
        fmt::format("{} is of format version {}, and this footfall reads up to version {}; use a "
                    "newer footfall",
                    input.name(), header.version, kVersion));
  }
  input.skip(bytes);
}

std::optional<ChunkHeader> ChunkScanner::sound_chunk_here() {
  const std::optional<ChunkHeader> header = chunk_header_in(input_.peek(kChunkHeadBytes));
  // False sync words, each claiming a long payload, must not make the search quadratic.
  const uint64_t allowance = 4 * (kMaxPayloadBytes + input_.offset()) - searched_bytes_;
  if (!header || header->payload_bytes > std::min(kMaxPayloadBytes, allowance)) return std::nullopt;
  searched_bytes_ += header->payload_bytes;
  const std::string_view bytes = input_.peek(kChunkHeadBytes + header->payload_bytes);
  return is_sound(*header, bytes.substr(kChunkHeadBytes, header->payload_bytes)) ? header
                                                                                 : std::nullopt;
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

void ChunkScanner::note_damage(Losses& losses, uint64_t start, uint64_t end) const {
  losses.add("damaged-chunk", fmt::format("{}: {} at offset {} hold no valid chunk", input_.name(),
                                          counted(end - start, "byte"), start));
}

std::optional<ChunkScanner::Chunk> ChunkScanner::next_chosen(Losses& losses) {
  while (!chosen_.empty()) {
    const uint64_t offset = chosen_.front();
    chosen_ = chosen_.subspan(1);
    const auto header = chunk_header_in(input_.read_at(offset, kChunkHeadBytes));
    if (!header || header->payload_bytes > kMaxPayloadBytes)
      throw Error(input_.name() + " has changed while it was being read");
    chosen_payload_ = input_.read_at(offset + kChunkHeadBytes, header->payload_bytes);
    chosen_end_ = offset + kChunkHeadBytes + header->payload_bytes;
    if (is_sound(*header, chosen_payload_)) return Chunk{header->type, offset, chosen_payload_};
    note_damage(losses, offset, chosen_end_);
  }
  return std::nullopt;
}

std::optional<ChunkScanner::Chunk> ChunkScanner::next(Losses& losses) {
  if (has_choice_) return next_chosen(losses);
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
    note_damage(losses, start, offset);
  } else if (header && header->sequence > sequence_) {
    losses.add("damaged-chunk",
               fmt::format("{}: chunks are missing at offset {}", input_.name(), offset),
               header->sequence - sequence_);
  }
  if (!header) return std::nullopt;

  sequence_ = header->sequence + 1;
  const size_t bytes = kChunkHeadBytes + header->payload_bytes;
  const Chunk chunk{header->type, offset,
                    input_.peek(bytes).substr(kChunkHeadBytes, header->payload_bytes)};
  input_.skip(bytes);
  return chunk;
}

SectionUnpacker::SectionUnpacker() : zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

std::string_view SectionUnpacker::unpack(std::string_view payload, size_t index,
                                         std::string& buffer, size_t padding) {
  ByteReader rest(payload);
  std::string_view packed;
  for (size_t i = 0; i <= index; ++i) packed = rest.bytes(rest.fixed<uint32_t>());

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
