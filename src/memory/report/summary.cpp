#include "memory/report/summary.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "memory/report/source_lines.h"

namespace footfall {

namespace {

template <class Value>
Value value_or_empty(const std::map<uint32_t, Value>& values, uint32_t key) {
  const auto found = values.find(key);
  return found != values.end() ? found->second : Value{};
}

// Processes that did nothing in the counted part get no row.
void add_threads(const AccessCounts& counts, const LocalityCounts& locality, MemoryReport& report) {
  std::vector<AccessCounts::Thread> threads = counts.threads;
  std::ranges::sort(threads, {}, [&](const AccessCounts::Thread& thread) {
    return std::tuple(counts.images[thread.image].place(), thread.image, thread.number);
  });
  SummedWindows all;
  std::optional<uint32_t> last_image;
  for (const AccessCounts::Thread& thread : threads) {
    const ImageInfo& image = counts.images[thread.image];
    if (std::exchange(last_image, thread.image) != thread.image) {
      const uint64_t lines = value_or_empty(locality.footprints, thread.image);
      report.processes.push_back({image, {.footprint_lines = lines}, 0, thread.image});
      report.totals.footprint_lines += lines;
    }
    report.totals.add(thread.totals);
    report.thread_count += thread.threads;
    report.processes.back().totals.add(thread.totals);
    report.processes.back().threads += thread.threads;

    ThreadReport& row =
        report.threads.emplace_back(ThreadReport{image.pid,
                                                 thread.tid,
                                                 thread.totals,
                                                 image.command.empty() ? "" : image.command[0],
                                                 {},
                                                 image.input});
    row.start_number = thread.start_number;
    if (thread.number == AccessCounts::kSummedThreads) {
      const SummedWindows windows = value_or_empty(locality.summed_threads, thread.image);
      all.add(windows);
      row.totals.footprint_lines = windows.footprint_lines;
      row.summed_threads = thread.threads;
    } else {
      ThreadWindows windows = value_or_empty(locality.threads, thread.number);
      all.add(windows);
      row.totals.footprint_lines = windows.footprint_lines;
      row.working_set = std::move(windows.series);
      std::erase_if(row.working_set,
                    [](const WorkingSetSeries& one) { return one.exact.windows == 0; });
    }
  }
  report.working_set.assign(all.sizes.begin() + all.first_size, all.sizes.begin() + all.end_size);
}

CacheReport report_cache(CacheShape shape, const CountTable& sites, std::span<const SiteId> busy,
                         Metric metric, size_t level, uint64_t accesses) {
  CacheReport report{std::move(shape), accesses};
  for (const SiteId site : busy)
    (is_write(site) ? report.write_misses : report.read_misses) += sites.at(site, metric, level);
  return report;
}

void add_places(const Catalog& catalog, const CountTable& sites, const InstructionFetches& fetches,
                bool has_user_lines, MemoryReport& report) {
  std::map<FunctionId, CountRow> functions;
  std::map<FunctionId, std::map<SourceLineId, CountRow>> function_lines;
  CodeCounts places = sites.group_by([&](SiteId id) {
    const Site& site = catalog.site(id);
    return std::tuple(site.place, site.caller, site.inlined);
  });
  for (const auto& [place, misses] : fetches.misses) {
    // Code that makes no accesses has every count all the same.
    places.try_emplace({place, {}, {}}, sites.row(UINT32_MAX))
        .first->second.merge("instruction_misses", 0, misses);
  }
  for (auto& [key, cost] : places) {
    const Place place = std::get<0>(key);
    if (report.instruction_cache) cost.merge("instruction_misses", 0, 0);
    functions[place.function].merge(cost);
    function_lines[place.function][place.line].merge(cost);
  }
  report.lines = source_line_rows(catalog, places, false);
  if (has_user_lines) report.user_lines = source_line_rows(catalog, places, true);

  for (auto& [id, cost] : functions) {
    const Function& function = catalog.function(id);
    std::vector<FunctionReport::Line> own;
    for (auto& [line, part] : function_lines[id])
      own.push_back({catalog.source_line(line), std::move(part)});
    std::ranges::sort(own, {},
                      [](const auto& row) { return std::tie(row.line.file, row.line.line); });
    report.functions.push_back(
        {function.name, function.module, function.file, std::move(cost), std::move(own)});
  }
  sort_by_cost(report.functions, &FunctionReport::cost,
               [](const auto& row) { return std::tie(row.name, row.module, row.file); });
}

// Another tool's trace names no functions, but may say which instruction made each access.
void add_instructions(const Catalog& catalog, const CountTable& sites, MemoryReport& report) {
  if (catalog.function_count() > 1) return;
  auto instructions =
      sites.group_by([&](SiteId id) { return catalog.site(id).instruction_address; });
  if (instructions.size() == instructions.count(0)) return;
  for (auto& [address, cost] : instructions)
    report.instructions.push_back({address, std::move(cost)});
  sort_by_cost(report.instructions, &InstructionReport::cost, &InstructionReport::address);
}

}  // namespace

MemoryReport summarise(const MemoryConfig& config, const Catalog& catalog,
                       const MemoryCounts& all) {
  const auto& [sites, counts, writebacks, locality, fetches] = all;
  MemoryReport report;
  report.cache_line_bytes = config.cache_line_bytes;
  report.counts = sites.total();
  report.has_instructions = counts.has_instructions;
  add_threads(counts, locality, report);

  report.touches = locality.reuse.touches();
  report.cold_touches = locality.reuse.cold();
  report.reuse = locality.reuse.bins();
  report.miss_curve = locality.reuse.curve(report.totals.footprint_lines);

  const std::vector<SiteId> busy = sites.busy_rows();
  for (const SiteId id : busy) {
    const size_t size = size_class(catalog.site(id).size);
    report.read_sizes[size] += sites.at(id, "reads");
    report.write_sizes[size] += sites.at(id, "writes");
  }
  for (size_t i = 0; i < config.caches.size(); ++i) {
    const uint64_t accesses = i == 0 ? report.touches : report.caches.back().misses();
    report.caches.push_back(report_cache(config.caches[i], sites, busy, "misses", i, accesses));
    report.caches.back().writebacks = writebacks[i];
  }
  report.tlb_shape = config.tlb;
  report.huge_pages = config.tlb.is_page_size_fixed ? HugePagePolicy::kNever : config.huge_pages;
  report.tlb = report_cache({"TLB", config.tlb.entries * config.tlb.page_bytes, config.tlb.ways},
                            sites, busy, "tlb_misses", 0, report.touches);
  if (config.instruction_cache) {
    report.instruction_cache = {*config.instruction_cache, fetches.lookups};
    for (const auto& [place, misses] : fetches.misses)
      report.instruction_cache->read_misses += misses;
  }
  add_places(catalog, sites, fetches, config.explains, report);
  add_instructions(catalog, sites, report);
  return report;
}

}  // namespace footfall
