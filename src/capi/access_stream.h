#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>

#include "base/thread_pool.h"
#include "capi/capi.h"
#include "formats/registry/sources.h"

namespace footfall {

// Sources push, and a Python generator pulls. So the sources are read on a thread of their own,
// which runs only while the caller waits in fill(): the two never touch anything at the same time.
class AccessStream final : private AccessConsumer {
 public:
  explicit AccessStream(Sources& sources) : sources_(sources) {}
  ~AccessStream() override;

  // Returns how many it wrote: all, unless the inputs have ended. Throws what reading throws.
  size_t fill(std::span<FootfallAccess> out);

 private:
  class Sink;
  struct Abandoned {};

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;
  void read();
  void write(const AccessBatch& batch, uint32_t pid);
  void give_turn(bool to_reader);
  void await_turn(bool of_reader);

  Sources& sources_;
  std::span<FootfallAccess> room_;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  bool is_readers_turn_ = false;
  bool has_started_ = false;
  ThreadPool pool_{2};
  ThreadPool::Task reader_{pool_, [this] { read(); }};
};

}  // namespace footfall
