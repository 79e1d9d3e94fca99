#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/config.h"
#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

// What a source has told the sinks of its images, kept so that another thread can analyse it.
struct AccessLog {
  struct Begin {
    ImageInfo info;
  };
  struct Inherit {
    uint32_t parent = 0;
    uint64_t time = 0;
  };
  // One thread's accesses. The fields are as in AccessBatch.
  struct Stretch {
    ThreadId thread = 0;
    bool counted = true;
    bool may_share = false;
    HeldLocks locks{};
    uint32_t size = 0;
    uint32_t paths = 0;
    uint32_t allocations = 0;
    uint64_t instructions = 0;
    uint64_t time = 0;
  };
  struct Remap {
    EventKind kind{};
    std::array<uint64_t, 4> values{};
    std::string text;
  };
  struct OwnerChange {
    OwnerEvent event;  // without its text
    std::string text;
  };
  struct EndThread {
    ThreadId thread = 0;
  };
  struct Finish {};

  struct Step {
    template <class What>
    Step(uint32_t number, What own) : image(number), what(std::move(own)) {}

    uint32_t image = 0;  // Images are numbered from 0, in the order that they begin.
    std::variant<Stretch, Begin, Inherit, Remap, std::shared_ptr<OwnerFinder>, OwnerChange, Mark,
                 Ordering, std::shared_ptr<const CodeSample>, EndThread, Finish>
        what;
  };

  std::vector<Step> steps;
  // These hold the columns of all the stretches, one after another.
  ZeroedArray<uint64_t> addresses;
  ZeroedArray<SiteId> sites;
  ZeroedArray<uint8_t> sizes;
  std::vector<PathId> paths;
  std::vector<uint16_t> path_starts;
  std::vector<OwnerEvent> allocations;
};

// Supplies the log to fill, and receives it when it is full.
class AccessLogSink {
 public:
  virtual ~AccessLogSink() = default;
  virtual AccessLog& current() = 0;
  virtual void submit() = 0;
};

// Copies accesses to logs, on the source's thread.
class AccessQueue : public AccessConsumer {
 public:
  AccessQueue(const Catalog& catalog, const MemoryConfig& config, AccessLogSink& logs);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Submits the current log, even if it is not full, and starts another.
  void flush();

  uint32_t image_count() const { return images_; }
  uint64_t accesses_seen() const { return accesses_seen_; }

 private:
  class ImageSink;

  void add_step(AccessLog::Step step);
  void add_accesses(uint32_t image, const AccessBatch& batch);
  void add_stretch(uint32_t image, const AccessBatch& batch);
  void flush_if_full();
  void start_log();

  const Catalog& catalog_;
  uint32_t cache_line_bytes_;
  AccessLogSink& logs_;
  AccessLog* log_ = nullptr;
  size_t size_ = 0;  // accesses in the log
  size_t full_size_;
  std::vector<uint8_t> sizes_;  // by site, as in an AccessBatch
  uint32_t images_ = 0;
  uint64_t accesses_seen_ = 0;
};

}  // namespace footfall
