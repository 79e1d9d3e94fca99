#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "base/background_queue.h"
#include "formats/ffr/chunks.h"
#include "formats/ffr/records.h"
#include "formats/ffr/writer.h"

namespace footfall::ffr {

// Carries chunks to the thread that compresses and writes them.
class ChunkQueue {
 public:
  explicit ChunkQueue(Writer::Output output);

  // The chunk has `sections`, then any `raw` ones, which are exchanged for empty buffers, and then
  // the `last` ones.
  void submit(ChunkType type, std::vector<std::string> sections, std::span<RawSection> raw = {},
              std::vector<std::string> last = {});
  void finish() { pending_.finish(); }

  bool has_failed() const { return failed_; }
  std::string failure() const { return failed_ ? failure_ : ""; }
  uint64_t bytes_written() const { return bytes_written_; }

 private:
  struct Pending {
    ChunkType type{};
    std::vector<std::string> sections;
    std::vector<RawSection> raw;
    std::vector<std::string> last;
  };

  void write(const Pending& chunk);

  Writer::Output output_;
  ChunkPacker packer_;
  std::string failure_;  // set before failed_, and then never again
  std::atomic<bool> failed_ = false;
  std::atomic<uint64_t> bytes_written_ = 0;
  BackgroundQueue<Pending> pending_;  // last, so that its thread stops first
};

}  // namespace footfall::ffr
