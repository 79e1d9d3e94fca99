// A file's chunks in order, the coming ones being decoded by whichever threads are idle. What a
// reader gets, faults and losses included, is the same whether or not any was.
#pragma once

#include <array>
#include <deque>

#include "base/thread_pool.h"
#include "formats/ffr/chunks.h"
#include "formats/ffr/records.h"

namespace footfall::ffr {

class OpenChunk {
 public:
  ChunkType type() const { return chunk_.type; }
  uint64_t offset() const { return chunk_.offset; }

  // Throws BadData.
  std::string_view section(size_t index);

  // Of a kExecution chunk. Unless is_decoded(), the caller starts it and adds the blocks.
  RecordDecoder& records() { return records_; }
  bool is_decoded() const { return is_decoded_; }

 private:
  friend class ChunkFeed;
  static constexpr size_t kSections = std::max<size_t>(kExecutionSections, kAccessSections);

  void work_ahead(bool decodes_records);
  void decode_records();

  ChunkScanner::Chunk chunk_;
  std::string payload_;  // a copy, where the scanner has moved on
  Losses losses_before_;
  SectionUnpacker unpacker_;
  std::array<std::string, kSections> buffers_;
  std::array<std::optional<std::string_view>, kSections> sections_;
  RecordDecoder records_;
  bool is_decoded_ = false;
  std::optional<ThreadPool::Task> task_;  // last, so that it ends first
};

class ChunkFeed {
 public:
  // Records take far more memory decoded than only decompressed, so `decodes_records` pays only
  // where threads would otherwise be idle.
  ChunkFeed(ChunkScanner& scanner, Losses& losses, ThreadPool* pool, bool decodes_records)
      : scanner_(scanner), losses_(losses), pool_(pool), decodes_records_(decodes_records) {}

  // Null at the end; valid until the next call. While the reader `is_skipping` records, no work is
  // done ahead, since it would have to wait for that.
  OpenChunk* next(bool is_skipping);

 private:
  void load(bool is_ahead, bool is_skipping);

  ChunkScanner& scanner_;
  Losses& losses_;
  ThreadPool* pool_;
  bool decodes_records_;
  bool has_ended_ = false;
  Losses losses_at_end_;
  std::deque<std::unique_ptr<OpenChunk>> chunks_;  // the present one, and those ahead
  std::vector<std::unique_ptr<OpenChunk>> spare_;
};

}  // namespace footfall::ffr
