// Memory accesses, as every source gives them and every analysis takes them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/code_sample.h"
#include "model/image.h"
#include "model/mark.h"
#include "model/owner_finder.h"

namespace footfall {

using PathId = uint32_t;  // the calls that led to it; 0 is none

struct Event;

// Hashes of the locks that a thread holds: the outermost and the innermost ones, if there are more.
struct HeldLocks {
  static constexpr uint16_t kShared = 1;  // This bit is set if others can hold the lock too.

  std::array<uint16_t, 4> hashes{};  // 0 stands for none.
  // The default would call memcmp.
  bool operator==(const HeldLocks& other) const {
    return std::bit_cast<uint64_t>(hashes) == std::bit_cast<uint64_t>(other.hashes);
  }
};

// Something that puts the work of different threads or processes in order.
struct Ordering {
  enum class Kind : uint8_t {
    kFork,     // The image began as a copy of another, at the time `value`.
    kStart,    // `value` is the thread's number in the image, and `pointer` what a join calls it.
    kCreate,   // The thread has created the one whose number is `value`.
    kJoin,     // The thread has waited for the end of the one with that `pointer`.
    kBarrier,  // The thread has passed the image's barrier number `value`, counted from 1.
    kGap,      // The image has run natively, and its threads may have waited for each other.
  };

  Kind kind{};
  ThreadId thread = 0;
  uint64_t value = 0;
  uint64_t pointer = 0;
};

// Consecutive accesses, as columns of one length. Results never depend on where a source cuts its
// batches.
struct AccessBatch {
  static constexpr size_t kSparePathStarts = 16;
  static constexpr uint16_t kNoPathStart = INT16_MAX;

  ThreadId thread = 0;
  bool counted = true;        // if not, the accesses only warm the caches and the reuse stack
  uint64_t instructions = 0;  // completed during the batch, where the source knows
  uint64_t time = 0;          // in the image's unit; a recording's are microseconds since 1601
  std::span<const uint64_t> addresses{};
  std::span<const SiteId> sites{};

  // Each of these is empty, or says for each access what is otherwise said of the whole batch.
  std::span<const ThreadId> threads{};
  std::span<const uint64_t> times{};
  // The instructions since the access before, its own included. They add up to `instructions`.
  std::span<const uint64_t> leads{};
  // Whether each missed the first cache, where the source or a stage has said.
  std::span<const bool> misses{};

  // Only an execution tells these, and its batches are never sliced.
  std::span<const PathId> paths{};
  // The position from which the accesses have each path. The first is 0, and after the last come
  // kSparePathStarts that are kNoPathStart.
  std::span<const uint16_t> path_starts{};
  std::span<const OwnerEvent> allocations{};  // the allocator's events, which have no text
  // Each access's size, or 0 if it is too large. The catalog has them too, but more slowly.
  std::span<const uint8_t> sizes{};
  HeldLocks locks{};
  bool may_share = false;  // Another thread or process may be using the same memory.

  size_t size() const { return addresses.size(); }
  ThreadId thread_at(size_t i) const { return threads.empty() ? thread : threads[i]; }
  uint64_t time_at(size_t i) const { return times.empty() ? time : times[i]; }

  // Without leads, the instructions go with the first access.
  AccessBatch slice(size_t first, size_t count) const;
};

// Calls `use` with each longest stretch of one thread, as a batch with no column of threads.
template <class Use>
void for_each_thread_stretch(const AccessBatch& batch, Use use) {
  if (batch.threads.empty()) return use(batch);
  for (size_t first = 0, end = 0; first < batch.size(); first = end) {
    while (end < batch.size() && batch.threads[end] == batch.threads[first]) ++end;
    AccessBatch stretch = batch.slice(first, end - first);
    stretch.thread = batch.threads[first];
    stretch.threads = {};
    use(stretch);
  }
}

// The lines that an access overlaps. It stops at the end of the address space.
struct CacheLineRange {
  uint64_t first;
  uint64_t last;

  CacheLineRange(uint64_t address, uint32_t bytes, unsigned cache_line_shift)
      : first(address >> cache_line_shift),
        last((address + std::min<uint64_t>(bytes - 1, ~address)) >> cache_line_shift) {}

  template <class Use>
  void for_each(Use use) const {
    for (uint64_t line = first;; ++line) {
      use(line);
      if (line == last) return;
    }
  }
};

// Takes one process image's accesses, in recorded order.
class AccessSink {
 public:
  virtual ~AccessSink() = default;
  virtual void accept(const AccessBatch& batch) = 0;
  // If the id comes up again, it is a new thread's.
  virtual void end_thread(ThreadId thread) = 0;
  virtual void mark(const Mark& /*mark*/) {}
  virtual void order(const Ordering& /*ordering*/) {}
  virtual void sample(const std::shared_ptr<const CodeSample>& /*sample*/) {}
  // Takes an event of the kind kMap, kUnmap, kAdvise, kGap or kFaultsDue.
  virtual void remap(const Event& /*event*/) {}
  // From here on the sites are plain, and the finder refines them. A child gets a fork of it. The
  // sink may use it on another thread, and gives it the events of batches and of change_owners().
  virtual void refine_with(const std::shared_ptr<OwnerFinder>& /*finder*/) {}
  virtual void change_owners(const OwnerEvent& /*event*/) {}
  // Comes first in an image that began at that time as a copy of another from the same consumer.
  virtual void inherit(const AccessSink& /*parent*/, uint64_t /*time*/) {}
  virtual void finish() = 0;

  // False once no later access can matter.
  virtual bool wants_accesses() const { return true; }
};

class AccessConsumer {
 public:
  virtual ~AccessConsumer() = default;
  // Several images may be open at once, all fed from one thread.
  virtual std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) = 0;
};

// For an output that has no notion of a process: it takes the counted accesses of all images.
class FlatConsumer : public AccessConsumer {
 public:
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) final;

  // How many images have given accesses.
  size_t images() const { return images_; }

 protected:
  // Before each image's first accesses.
  virtual void begin(const ImageInfo& /*image*/) {}
  // Never empty.
  virtual void take(const AccessBatch& batch) = 0;

 private:
  class Sink;

  size_t images_ = 0;
};

// The size of each site, as a plain array for hot loops.
class SiteSizes {
 public:
  explicit SiteSizes(const Catalog& catalog) : catalog_(catalog) {}

  // By site id, for all that the catalog now has. Valid until the next call.
  const uint32_t* current();

 private:
  const Catalog& catalog_;
  std::vector<uint32_t> sizes_;
};

}  // namespace footfall
