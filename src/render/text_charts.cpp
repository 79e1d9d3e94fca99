#include "render/text_charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "render/text_layout.h"

namespace footfall {

namespace {

constexpr size_t kColumns = 64;
constexpr size_t kLabelColumns = 8;

// The misses of an ideal cache of the largest measured size that is at most `lines`.
uint64_t misses_at(const MemoryReport& memory, uint64_t lines) {
  const auto after = std::ranges::upper_bound(memory.miss_curve, lines, {}, &CurvePoint::lines);
  return after[-1].misses;
}

}  // namespace

std::string working_set_chart(const MemoryReport& memory, const TextStyle& style) {
  const ThreadReport& thread = *std::ranges::max_element(
      memory.threads, {}, [](const ThreadReport& row) { return row.totals.accesses(); });
  const WorkingSetSeries& series = *std::ranges::find_if(
      thread.working_set,
      [](const WorkingSetSeries& row) { return row.exact.windows <= kColumns; });

  std::vector<double> lines(kColumns);
  for (size_t column = 0; column < kColumns; ++column) {
    const uint64_t window = column * series.exact.windows / kColumns;
    const WindowBucket& bucket = series.exact.buckets[window / series.exact.windows_per_bucket];
    lines[column] = bucket.max;
  }
  std::string whose;
  if (memory.threads.size() > 1) whose = fmt::format(" of thread {}", thread.tid);
  if (memory.processes.size() > 1) whose += " (" + fit(base_name(thread.program), 12) + ")";
  const uint64_t window = series.window_accesses;
  LabelRow ends;
  ends.put(0, "start");
  ends.put(kColumns - 3, "end");
  return bold("Working set", style) + whose +
         fmt::format(": memory used in each {} access{}\n", short_count(window),
                     window == 1 ? "" : "es") +
         chart(lines, 3, short_bytes(uint64_t{series.exact.whole().max} * memory.line_bytes),
               style) +
         ends.line("");
}

std::string miss_curve_chart(const MemoryReport& memory, const TextStyle& style) {
  // From 16 lines, or less for a tiny trace, to a size that holds everything and every cache.
  const auto low = static_cast<unsigned>(memory.totals.footprint_lines < 64 ? 0 : 4);
  const auto high = static_cast<unsigned>(std::bit_width(memory.miss_curve.back().lines - 1));
  const unsigned octaves = std::max(high, low + 1) - low;
  const unsigned per_octave = octaves <= 16 ? 4 : 2;

  std::vector<double> misses;
  LabelRow sizes;
  LabelRow shares;
  std::vector<uint64_t> column_lines;
  for (unsigned column = 0; column <= octaves * per_octave; ++column) {
    const uint64_t octave = uint64_t{1} << (low + column / per_octave);
    const uint64_t lines = octave + octave * (column % per_octave) / per_octave;
    column_lines.push_back(lines);
    misses.push_back(static_cast<double>(misses_at(memory, lines)));
    if (column % kLabelColumns != 0 || column >= kColumns) continue;
    sizes.put(column, short_bytes(lines * memory.line_bytes));
    shares.put(column, percent(misses_at(memory, lines), memory.touches));
  }

  std::vector<const CacheReport*> caches;
  caches.reserve(memory.caches.size());
  for (const CacheReport& cache : memory.caches) caches.push_back(&cache);
  std::ranges::stable_sort(caches, {},
                           [](const CacheReport* cache) { return cache->shape.size_bytes; });
  LabelRow marks;
  for (const CacheReport* cache : caches) {
    const auto after =
        std::ranges::upper_bound(column_lines, cache->shape.size_bytes / memory.line_bytes);
    const size_t column = std::max<size_t>(after - column_lines.begin(), 1) - 1;
    const std::string name = fit(cache->shape.name, 8);
    if (!marks.put(column, "^" + name)) marks.put(marks.size() + 1, name);
  }

  return bold("Miss curve", style) + ": how often an ideal cache of each size would miss\n" +
         chart(misses, 3, percent(misses_at(memory, column_lines[0]), memory.touches), style) +
         marks.line("") + sizes.line("size") + shares.line("misses");
}

}  // namespace footfall
