#include "analysis/memory/summary.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/memory/window_series.h"
#include "analysis/memory/working_set.h"

namespace footfall {

namespace {

void add_to(Totals& sum, const Totals& part) {
  sum.instructions += part.instructions;
  sum.reads += part.reads;
  sum.writes += part.writes;
}

template <class Value>
Value value_or_empty(const std::map<uint32_t, Value>& values, uint32_t key) {
  const auto found = values.find(key);
  return found != values.end() ? found->second : Value{};
}

// A thread with fewer accesses than a window has one short window: its whole footprint.
void add_windows(const ThreadWindows& thread, std::vector<WorkingSetSummary>& summaries) {
  const auto one_window = [](uint32_t lines) { return WindowBucket{lines, lines, lines}; };
  for (size_t bits = 0; bits < summaries.size() && !thread.series.empty(); ++bits) {
    WorkingSetSummary& summary = summaries[bits];
    const WorkingSetSeries* series = bits < thread.series.size() ? &thread.series[bits] : nullptr;
    summary.window_accesses = uint64_t{1} << bits;
    summary.windows += series != nullptr ? series->exact.windows : 1;
    merge_into(summary.exact,
               series != nullptr ? series->exact.whole() : one_window(thread.footprint_lines));
    if (bits < kBlockBits) continue;
    if (!summary.estimated) summary.estimated.emplace();
    merge_into(*summary.estimated, series != nullptr
                                       ? series->estimated.whole()
                                       : one_window(thread.estimated_footprint_lines));
  }
}

// Threads and processes that did nothing in the counted part get no row.
void add_threads(const AccessCounts& counts, const LocalityCounts& locality, MemoryReport& report) {
  std::vector<size_t> order(counts.threads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t number) {
    const uint32_t image = counts.threads[number].image;
    return std::pair(counts.images[image].place(), image);
  });
  for (const AccessCounts::Thread& thread : counts.threads) {
    const uint64_t accesses = thread.totals.accesses();
    const size_t sizes = accesses == 0 ? 0 : std::bit_width(accesses - 1) + 1;
    report.working_set.resize(std::max(report.working_set.size(), sizes));
  }

  std::optional<uint32_t> last_image;
  for (const size_t number : order) {
    const AccessCounts::Thread& thread = counts.threads[number];
    if (thread.totals.accesses() == 0 && thread.totals.instructions == 0) continue;
    const ImageInfo& image = counts.images[thread.image];
    if (std::exchange(last_image, thread.image) != thread.image) {
      const uint64_t lines = value_or_empty(locality.footprints, thread.image);
      report.processes.push_back({image, {.footprint_lines = lines}, 0, thread.image});
      report.totals.footprint_lines += lines;
    }
    add_to(report.totals, thread.totals);
    add_to(report.processes.back().totals, thread.totals);
    ++report.processes.back().threads;

    ThreadWindows windows = value_or_empty(locality.threads, number);
    add_windows(windows, report.working_set);
    report.threads.push_back({image.pid, thread.tid, thread.totals,
                              image.command.empty() ? "" : image.command[0],
                              std::move(windows.series), image.input});
    report.threads.back().totals.footprint_lines = windows.footprint_lines;
  }
}

CacheReport report_cache(CacheShape shape, const MissCounts& misses, uint64_t accesses) {
  CacheReport report{std::move(shape), accesses, 0, 0, misses.writebacks};
  for (SiteId site = 0; site < misses.by_site.size(); ++site) {
    (is_write(site) ? report.write_misses : report.read_misses) += misses.by_site[site];
  }
  return report;
}

void add_site(Cost& cost, SiteId site, uint64_t accesses, const CacheCounts& caches) {
  (is_write(site) ? cost.writes : cost.reads) += accesses;
  cost.misses.resize(caches.levels.size());
  for (size_t i = 0; i < cost.misses.size(); ++i) cost.misses[i] += caches.levels[i].by_site[site];
  cost.tlb_misses += caches.tlb.by_site[site];
}

void add_places(const Catalog& catalog, const AccessCounts& counts, const CacheCounts& caches,
                MemoryReport& report) {
  std::map<FunctionId, Cost> functions;
  std::map<FunctionId, std::map<LineId, Cost>> function_lines;
  std::map<LineId, Cost> lines;
  std::map<LineId, std::map<std::string_view, uint64_t>> line_functions;
  for (SiteId id = 0; id < counts.sites.size(); ++id) {
    const uint64_t accesses = counts.sites[id].accesses;
    if (accesses == 0) continue;
    const Site& site = catalog.site(id);
    (is_write(id) ? report.write_sizes : report.read_sizes)[size_class(site.size)] += accesses;
    add_site(functions[site.place.function], id, accesses, caches);
    add_site(function_lines[site.place.function][site.place.line], id, accesses, caches);
    add_site(lines[site.place.line], id, accesses, caches);
    line_functions[site.place.line][catalog.function(site.place.function).name] += accesses;
  }

  for (auto& [id, cost] : functions) {
    const Function& function = catalog.function(id);
    std::vector<FunctionReport::Line> own;
    for (auto& [line, part] : function_lines[id])
      own.push_back({catalog.line(line), std::move(part)});
    std::ranges::sort(own, {},
                      [](const auto& row) { return std::tie(row.line.file, row.line.line); });
    report.functions.push_back(
        {function.name, function.module, function.file, std::move(cost), std::move(own)});
  }
  for (auto& [id, cost] : lines) {
    const SourceLine& line = catalog.line(id);
    const auto busiest = std::ranges::max_element(line_functions[id], {},
                                                  [](const auto& entry) { return entry.second; });
    report.lines.push_back({line.file, line.line,
                            std::string(line.file.empty() ? "" : busiest->first), std::move(cost)});
  }
  sort_by_cost(report.functions, &FunctionReport::cost,
               [](const auto& row) { return std::tie(row.name, row.module, row.file); });
  sort_by_cost(report.lines, &LineReport::cost,
               [](const auto& row) { return std::tie(row.file, row.line); });
}

// Another tool's trace names no functions, but may say which instruction made each access.
void add_instructions(const Catalog& catalog, const AccessCounts& counts, const CacheCounts& caches,
                      MemoryReport& report) {
  if (catalog.function_count() > 1) return;
  std::map<uint64_t, Cost> instructions;
  for (SiteId id = 0; id < counts.sites.size(); ++id) {
    if (const uint64_t accesses = counts.sites[id].accesses; accesses > 0) {
      add_site(instructions[catalog.site(id).instruction_address], id, accesses, caches);
    }
  }
  if (instructions.size() == instructions.count(0)) return;
  for (auto& [address, cost] : instructions)
    report.instructions.push_back({address, std::move(cost)});
  sort_by_cost(report.instructions, &InstructionReport::cost, &InstructionReport::address);
}

}  // namespace

MemoryReport summarise(const MemoryConfig& config, const Catalog& catalog,
                       const MemoryCounts& all) {
  const auto& [counts, caches, locality] = all;
  MemoryReport report;
  report.line_bytes = config.line_bytes;
  report.has_instructions = counts.has_instructions;
  add_threads(counts, locality, report);

  report.touches = locality.reuse.touches();
  report.cold_touches = locality.reuse.cold();
  report.reuse = locality.reuse.bins();
  report.miss_curve = locality.reuse.curve(report.totals.footprint_lines);

  for (size_t i = 0; i < config.caches.size(); ++i) {
    const uint64_t accesses = i == 0 ? report.touches : report.caches.back().misses();
    report.caches.push_back(report_cache(config.caches[i], caches.levels[i], accesses));
  }
  report.tlb_shape = config.tlb;
  report.tlb = report_cache({"TLB", config.tlb.entries * config.tlb.page_bytes, config.tlb.ways},
                            caches.tlb, report.touches);
  add_places(catalog, counts, caches, report);
  add_instructions(catalog, counts, caches, report);
  return report;
}

}  // namespace footfall
