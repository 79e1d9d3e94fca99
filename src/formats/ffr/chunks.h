// The container: checksummed chunks of compressed sections, with no knowledge of what they mean.
#pragma once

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

// Gives a file's sound chunks in order, and notes as losses all that lies between them.
class ChunkScanner {
 public:
  struct Chunk {
    ChunkType type{};
    uint64_t offset = 0;
    std::string_view payload;  // valid until the next chunk
  };

  // Throws if the file is of a later version.
  ChunkScanner(Input& input, Losses& losses);

  std::optional<Chunk> next();

  // Decompresses a section into `buffer`, which then has `padding` more bytes after it.
  // Throws BadData.
  std::string_view section(const Chunk& chunk, size_t index, std::string& buffer,
                           size_t padding = 0);

 private:
  std::optional<ChunkHeader> sound_chunk_here();
  void skip_to_sync_word();

  Input& input_;
  Losses& losses_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
  uint64_t searched_bytes_ = 0;
  uint64_t sequence_ = 0;
};

}  // namespace footfall::ffr
