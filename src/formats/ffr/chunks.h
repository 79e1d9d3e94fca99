// The container: checksummed chunks of compressed sections, with no knowledge of what they mean.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/input.h"
#include "formats/ffr/layout.h"
#include "model/losses.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace footfall::ffr {

std::string file_header();

class ChunkPacker {
 public:
  ChunkPacker();

  // The next chunk of the file. Valid until the next call.
  std::string_view pack(ChunkType type, std::span<const std::string_view> sections);

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> zstd_;
  std::string buffer_;
  uint64_t sequence_ = 0;
};

class SectionUnpacker {
 public:
  SectionUnpacker();

  // Decompresses a section into `buffer`, which then has `padding` more bytes after it.
  // Throws BadData.
  std::string_view unpack(std::string_view payload, size_t index, std::string& buffer,
                          size_t padding = 0);

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
};

constexpr size_t kChunkHeadBytes = kSyncWord.size() + sizeof(ChunkHeader);

// Of the chunk that `bytes` start with, if they start as one does.
std::optional<ChunkHeader> chunk_header_in(std::string_view bytes);
bool is_sound(const ChunkHeader& header, std::string_view payload);

// Gives a file's sound chunks in order, and notes as losses all that lies between them.
class ChunkScanner {
 public:
  struct Chunk {
    ChunkType type{};
    uint64_t offset = 0;
    std::string_view payload;  // valid until the next chunk
  };

  // Throws if the file is of a later version. Given `offsets`, it looks only there.
  explicit ChunkScanner(Input& input, std::span<const uint64_t> offsets = {});

  std::optional<Chunk> next(Losses& losses);
  // How far it has come.
  uint64_t offset() const { return std::max(input_.offset(), chosen_end_); }

 private:
  std::optional<ChunkHeader> sound_chunk_here();
  void skip_to_sync_word();
  std::optional<Chunk> next_chosen(Losses& losses);
  void note_damage(Losses& losses, uint64_t start, uint64_t end) const;

  Input& input_;
  uint64_t searched_bytes_ = 0;
  uint64_t sequence_ = 0;
  bool has_choice_;
  std::span<const uint64_t> chosen_;  // still to come
  std::string chosen_payload_;
  uint64_t chosen_end_ = 0;
};

}  // namespace footfall::ffr
