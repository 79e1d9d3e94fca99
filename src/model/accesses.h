// Memory accesses, as every source gives them and every analysis takes them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "model/catalog.h"
#include "model/image.h"

namespace footfall {

// Consecutive accesses of one thread, as columns of one length. Results never depend on where a
// source cuts its batches.
struct AccessBatch {
  ThreadId thread = 0;
  bool counted = true;        // if not, the accesses only warm the caches and the reuse stack
  uint64_t instructions = 0;  // completed during the batch, where the source knows
  std::span<const uint64_t> addresses;
  std::span<const SiteId> sites;
};

// Takes one process image's accesses, in recorded order.
class AccessSink {
 public:
  virtual ~AccessSink() = default;
  virtual void accept(const AccessBatch& batch) = 0;
  // If the id comes up again, it is a new thread's.
  virtual void end_thread(ThreadId thread) = 0;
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

}  // namespace footfall
