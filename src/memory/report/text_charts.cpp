#include "memory/report/text_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace footfall {

namespace {

constexpr size_t kColumns = 64;
constexpr size_t kLabelColumns = 8;

struct Curve {
  std::string title;
  std::vector<CurvePoint> points;
  uint64_t touches = 0;
  uint32_t cache_line_bytes = 0;
  std::vector<CacheShape> caches;
};

// The misses of an ideal cache of the largest measured size that is at most `lines`.
uint64_t misses_at(const Curve& curve, uint64_t lines) {
  return std::ranges::upper_bound(curve.points, lines, {}, &CurvePoint::lines)[-1].misses;
}

// The x axis runs from 2^low cache lines to a size that covers the footprint and every cache.
std::string curve_chart(Curve curve, unsigned low, const TextStyle& style) {
  const auto high = static_cast<unsigned>(std::bit_width(curve.points.back().lines - 1));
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
    misses.push_back(static_cast<double>(misses_at(curve, lines)));
    if (column % kLabelColumns != 0 || column >= kColumns) continue;
    sizes.put(column, short_bytes(lines * curve.cache_line_bytes));
    shares.put(column, percent(misses_at(curve, lines), curve.touches));
  }

  std::ranges::stable_sort(curve.caches, {}, &CacheShape::size_bytes);
  LabelRow marks;
  for (const CacheShape& cache : curve.caches) {
    const auto after =
        std::ranges::upper_bound(column_lines, cache.size_bytes / curve.cache_line_bytes);
    const size_t column = std::max<size_t>(after - column_lines.begin(), 1) - 1;
    const std::string name = fit(cache.name, 8);
    if (!marks.put(column, "^" + name)) marks.put(marks.size() + 1, name);
  }

  return bold(curve.title, style) + ": how often an ideal cache of each size would miss\n" +
         chart(misses, 3, percent(misses_at(curve, column_lines[0]), curve.touches), style) +
         marks.line("") + sizes.line("size") + shares.line("misses");
}

}  // namespace

std::string working_set_chart(const MemoryReport& memory, const TextStyle& style) {
  const ThreadReport& thread = *std::ranges::max_element(
      memory.threads, {},
      [](const ThreadReport& row) { return row.summed_threads == 0 ? row.totals.accesses() : 0; });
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
         chart(lines, 3, short_bytes(uint64_t{series.exact.whole().max} * memory.cache_line_bytes),
               style) +
         ends.line("");
}

std::string miss_curve_chart(const MemoryReport& memory, const TextStyle& style) {
  Curve curve{"Miss curve", memory.miss_curve, memory.touches, memory.cache_line_bytes, {}};
  for (const CacheReport& cache : memory.caches) curve.caches.push_back(cache.shape);
  // The chart starts at 16 cache lines, at 1 for a tiny trace, or else where the curve does.
  const unsigned low = std::max(memory.totals.footprint_lines < 64 ? 0 : 4,
                                std::countr_zero(curve.points.at(0).lines));
  return curve_chart(std::move(curve), low, style);
}

std::string miss_curve_chart(const EstimateReport& estimate, const TextStyle& style) {
  Curve curve{
      "Estimated miss curve", {}, estimate.touches, estimate.cache_line_bytes, estimate.caches};
  for (const EstimateReport::Point& point : estimate.miss_curve)
    curve.points.push_back({point.lines, point.misses});
  const uint64_t least = std::bit_ceil(std::max<uint64_t>(curve.points.at(0).lines, 16));
  std::erase_if(curve.caches, [&](const CacheShape& cache) {
    return cache.size_bytes / curve.cache_line_bytes < least;
  });
  return curve_chart(std::move(curve), std::countr_zero(least), style);
}

}  // namespace footfall
