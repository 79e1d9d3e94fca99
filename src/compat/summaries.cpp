#include "compat/summaries.h"

#include "base/isa.h"
#include "compat/number_set.h"

namespace footfall {

namespace {

class ImageSummariser final : public AccessSink {
 public:
  explicit ImageSummariser(TraceSummary& summary) : summary_(summary) {}

  void accept(const AccessBatch& batch) override {
    if (!batch.counted || batch.size() == 0) return;
    uint64_t writes = 0;
    with_best_isa([&writes, sites = batch.sites](auto) {
      uint32_t sum = 0;
      for (const SiteId site : sites) sum += site & 1;
      writes = sum;
    });
    summary_.writes += writes;
    summary_.reads += batch.size() - writes;
    summary_.times.add(batch);
    note_thread(batch.thread_at(0));
    for (const ThreadId thread : batch.threads) note_thread(thread);
    addresses_.add(batch.addresses);
  }

  void end_thread(ThreadId /*thread*/) override {}
  void finish() override { summary_.unique_addresses += addresses_.count(); }

 private:
  void note_thread(ThreadId thread) {
    uint64_t& recent = recent_threads_[thread % recent_threads_.size()];
    if (recent == thread + uint64_t{1}) return;
    recent = thread + uint64_t{1};
    summary_.threads.insert(thread);
  }

  TraceSummary& summary_;
  NumberSet addresses_;
  std::array<uint64_t, 64> recent_threads_{};  // thread ids plus 1, so that 0 is empty
};

}  // namespace

void TimeRange::add(const AccessBatch& batch) {
  add(batch.time_at(0));
  with_best_isa([this, times = batch.times](auto) {
    TimeRange range = *this;
    for (const uint64_t time : times) range.add(time);
    *this = range;
  });
}

std::unique_ptr<AccessSink> TraceSummariser::begin_image(const ImageInfo& /*image*/) {
  return std::make_unique<ImageSummariser>(summary_);
}

void SeriesSummary::accept(const Window& window) {
  ++windows;
  threads.insert(window.thread);
  reads += window.reads;
  writes += window.writes;
  for (size_t i = 0; i < kSizeClasses; ++i) {
    read_sizes[i] += window.read_sizes[i];
    write_sizes[i] += window.write_sizes[i];
  }
  sum_exact += window.exact_lines;
  max_exact = std::max(max_exact, window.exact_lines);
  sum_estimated += window.estimated_lines;
  max_estimated = std::max(max_estimated, window.estimated_lines);
  times.add(window.time);
}

}  // namespace footfall
