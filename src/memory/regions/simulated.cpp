#include "memory/regions/simulated.h"

#include <algorithm>

#include "base/text.h"

namespace footfall {

namespace {

constexpr std::string_view kTlbName = "TLB";

// Translates a perf event name to the simulation's name, if there is an exact equivalent.
std::string canonical_event_name(std::string_view event, const MemoryConfig& config) {
  if (event.ends_with(":u")) event.remove_suffix(2);
  if (event == "branch-instructions") return "branches";
  if (event == "L1-dcache-loads") return "reads";
  if (event == "L1-dcache-stores") return "writes";
  if (event == "cache-misses") return config.caches.back().name + ".misses";
  for (const auto& [perf_name, cache_name] : {std::pair("L1-dcache", config.caches.front().name),
                                              std::pair("LLC", config.caches.back().name)}) {
    if (event == perf_name + std::string("-load-misses")) return cache_name + ".read_misses";
    if (event == perf_name + std::string("-store-misses")) return cache_name + ".write_misses";
  }
  return std::string(event);
}

}  // namespace

std::vector<std::string> simulated_events(const MemoryConfig& config) {
  std::vector<std::string> events = {"instructions", "reads", "writes", "branches"};
  for (const CacheShape& cache : config.caches) events.push_back(cache.name + ".misses");
  events.push_back(std::string(kTlbName) + ".misses");
  return events;
}

std::optional<uint64_t> simulated_count(std::string_view event, const FlowCounts& flow,
                                        const Outcomes& outcomes, const MemoryConfig& config) {
  const std::string name = canonical_event_name(event, config);
  if (name == "instructions") return flow.instructions;
  if (name == "reads") return flow.reads;
  if (name == "writes") return flow.writes;
  if (name == "branches") return flow.branches;
  for (size_t level = 0; level <= config.caches.size(); ++level) {
    const std::string_view cache =
        level < config.caches.size() ? config.caches[level].name : kTlbName;
    if (!name.starts_with(cache)) continue;
    const std::string_view kind = std::string_view(name).substr(cache.size());
    const uint64_t reads = outcomes.misses(config, level, false);
    const uint64_t writes = outcomes.misses(config, level, true);
    if (kind == ".misses") return reads + writes;
    if (kind == ".read_misses") return reads;
    if (kind == ".write_misses") return writes;
  }
  return std::nullopt;
}

RegionCounts region_counts(const RegionTracker& tracker, const RegionMisses& misses) {
  RegionCounts counts{{}, tracker.dropped_markers(), tracker.has_unknown_library()};
  for (size_t i = 0; i < tracker.regions().size(); ++i) {
    counts.by_name[tracker.regions()[i].name] = {
        tracker.regions()[i],
        i < misses.regions().size() ? misses.regions()[i] : RegionMisses::Region{}};
  }
  return counts;
}

void RegionCounts::merge(const RegionCounts& more) {
  dropped_markers += more.dropped_markers;
  has_unknown_library |= more.has_unknown_library;
  for (const auto& [name, parts] : more.by_name) {
    auto& [region, misses] = by_name[name];
    region.name = name;
    region.calls += parts.first.calls;
    region.unended += parts.first.unended;
    region.stray_ends += parts.first.stray_ends;
    region.flow += parts.first.flow;
    misses.footprint_lines += parts.second.footprint_lines;
    misses.stall_ns += parts.second.stall_ns;
    for (size_t outcome = 0; outcome < misses.outcomes.size(); ++outcome) {
      for (const size_t writes : {0, 1})
        misses.outcomes[outcome][writes] += parts.second.outcomes[outcome][writes];
    }
  }
}

std::vector<RegionReport> simulated_regions(const RegionCounts& counts, const MemoryConfig& config,
                                            Losses& losses) {
  const std::vector<std::string> events = simulated_events(config);
  std::vector<RegionReport> reports;
  for (const auto& [name, parts] : counts.by_name) {
    const auto& [region, misses] = parts;
    if (region.stray_ends > 0)
      losses.add("unmatched-marker", describe_stray_end(region.name), region.stray_ends);
    if (region.calls == 0 && region.flow.instructions == 0) continue;
    if (region.unended > 0) {
      losses.add(
          "unended-region",
          "the region " + excerpt(region.name) +
              " had not ended when its thread or the counting ended, and is counted up to there",
          region.unended);
    }
    const auto& [outcomes, footprint_lines, stall_ns] = misses;
    RegionReport& report =
        reports.emplace_back(RegionReport{region.name, region.calls, {}, footprint_lines});
    if (config.explains) report.stall_ns = stall_ns;
    for (const std::string& event : events) {
      report.counts.events.push_back(
          {event, simulated_count(event, region.flow, outcomes, config).value_or(0),
           CountStatus::kSimulated});
    }
  }
  if (counts.has_unknown_library) {
    losses.add("unmatched-marker",
               "the markers come from a file that is not named libfootfall.so, so their own work "
               "is in the regions' counts");
  }
  if (counts.dropped_markers > 0) {
    losses.add("unmatched-marker",
               "a marker was dropped, since there are more than " +
                   with_commas(RegionTracker::kMaxRegions) + " names of regions",
               counts.dropped_markers);
  }
  std::ranges::sort(reports, [](const RegionReport& a, const RegionReport& b) {
    return std::tie(b.counts.events[0].value, a.name) < std::tie(a.counts.events[0].value, b.name);
  });
  return reports;
}

}  // namespace footfall
