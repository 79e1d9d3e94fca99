#include "compat/window_cutter.h"

#include <map>
#include <numeric>

#include "base/text.h"
#include "memory/core/flat_map.h"
#include "memory/locality/hyperloglog.h"

namespace footfall {

class WindowCutter::Sink final : public AccessSink {
 public:
  Sink(WindowCutter& owner, ImageInfo image) : owner_(owner), image_(std::move(image)) {}

  void accept(const AccessBatch& batch) override {
    if (!batch.counted || batch.size() == 0) return;
    if (!owner_.has_begun_) {
      owner_.info_.pid = image_.pid;
      owner_.info_.command = image_.command.empty() ? "" : base_name(image_.command[0]);
      owner_.info_.start_time = batch.time_at(0);
      owner_.begin_series();
    }
    owner_.info_.has_sizes &= image_.has_sizes;
    for_each_thread_stretch(batch, [this](const AccessBatch& stretch) { add(stretch); });
  }

  void end_thread(ThreadId id) override {
    const auto thread = threads_.extract(id);
    if (thread && thread.mapped().window.accesses > 0) close(thread.mapped());
  }

  void finish() override {
    while (!threads_.empty()) end_thread(threads_.begin()->first);
  }

 private:
  struct Thread {
    Thread(ThreadId id, unsigned hll_bits) : window{.thread = id}, estimate(hll_bits) {}

    Window window;
    FlatMap<uint64_t, 50> lines;
    SizedHyperLogLog estimate;
  };

  void add(const AccessBatch& batch) {
    const WindowShape& shape = owner_.shape_;
    const auto [found, is_new] = threads_.try_emplace(batch.thread, batch.thread, shape.hll_bits);
    if (is_new) owner_.threads_.insert(batch.thread);
    Thread& thread = found->second;
    Window& window = thread.window;
    const uint32_t* const sizes = owner_.sizes_.current();
    const unsigned shift = std::countr_zero(shape.cache_line_bytes);
    for (size_t i = 0; i < batch.size(); ++i) {
      const uint32_t size = sizes[batch.sites[i]];
      ++(is_write(batch.sites[i]) ? window.write_sizes : window.read_sizes)[size_class(size)];
      CacheLineRange(batch.addresses[i], size, shift).for_each([&](uint64_t line) {
        if (shape.is_exact) {
          thread.lines.reserve_more(1);
          thread.lines.slot(line).value = 1;
        } else {
          thread.estimate.add(line);
        }
      });
      if (++window.accesses == shape.accesses) {
        window.time = batch.time_at(i);
        close(thread);
      }
    }
    window.time = batch.time_at(batch.size() - 1);
  }

  void close(Thread& thread) {
    Window& window = thread.window;
    window.reads = std::accumulate(window.read_sizes.begin(), window.read_sizes.end(), uint64_t{0});
    window.writes = window.accesses - window.reads;
    window.exact_lines = thread.lines.size();
    if (owner_.shape_.is_estimated) {
      // Duplicates do not change the estimate, so only the distinct cache lines need be added.
      for (const auto& slot : thread.lines.slots()) {
        if (slot.value != 0) thread.estimate.add(slot.key);
      }
      window.estimated_lines = thread.estimate.estimate();
    }
    owner_.next_.accept(window);
    ++owner_.windows_;
    window = {.number = window.number + 1, .thread = window.thread};
    thread.lines.clear();
    thread.estimate.clear();
  }

  WindowCutter& owner_;
  ImageInfo image_;
  std::map<ThreadId, Thread> threads_;
};

WindowCutter::WindowCutter(const Catalog& catalog, const WindowShape& shape, WindowSink& next)
    : sizes_(catalog),
      shape_(shape),
      next_(next),
      info_{.profiler = "footfall",
            .command = "",
            .window_accesses = shape.accesses,
            .cache_line_bytes = shape.cache_line_bytes} {}

std::unique_ptr<AccessSink> WindowCutter::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*this, image);
}

void WindowCutter::begin_series() {
  has_begun_ = true;
  next_.begin(info_);
}

void WindowCutter::finish() {
  if (!has_begun_) begin_series();
  info_.threads = threads_.size();
  next_.finish(info_);
}

}  // namespace footfall
