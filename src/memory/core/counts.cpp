#include "memory/core/counts.h"

#include "memory/core/epochs.h"
#include "memory/core/window_series.h"

namespace footfall {

namespace {

constexpr size_t kWindowSizes = 64;

void add_summary(WorkingSetSummary& sum, const WorkingSetSummary& more) {
  sum.window_accesses = more.window_accesses;
  sum.windows += more.windows;
  merge_into(sum.exact, more.exact);
  if (!more.estimated) return;
  merge_into(sum.estimated ? *sum.estimated : sum.estimated.emplace(), *more.estimated);
}

}  // namespace

// A thread with fewer accesses than a window has one short window: its whole footprint.
void SummedWindows::add(const ThreadWindows& thread) {
  if (thread.series.empty()) return;
  const auto one_window = [](uint32_t lines) { return WindowBucket{lines, lines, lines}; };
  sizes.resize(kWindowSizes);
  footprint_lines += thread.footprint_lines;
  end_size = std::max<uint32_t>(end_size, thread.series.size());
  for (uint32_t bits = 0; bits < kWindowSizes; ++bits) {
    WorkingSetSummary own{uint64_t{1} << bits, 1, one_window(thread.footprint_lines),
                          one_window(thread.estimated_footprint_lines)};
    if (bits < thread.series.size()) {
      const WorkingSetSeries& series = thread.series[bits];
      own = {own.window_accesses, series.exact.windows, series.exact.whole(),
             series.estimated.whole()};
    }
    if (own.windows == 0) first_size = std::max(first_size, bits + 1);
    if (bits < kBlockBits || thread.estimated_footprint_lines == 0) own.estimated.reset();
    add_summary(sizes[bits], own);
  }
}

void SummedWindows::add(const SummedWindows& more) {
  sizes.resize(kWindowSizes);
  footprint_lines += more.footprint_lines;
  first_size = std::max(first_size, more.first_size);
  end_size = std::max(end_size, more.end_size);
  for (size_t bits = 0; bits < more.sizes.size(); ++bits)
    add_summary(sizes.at(bits), more.sizes[bits]);
}

}  // namespace footfall
