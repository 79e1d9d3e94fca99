#include "memory/findings/process_counts.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace footfall {

namespace {

// At some level, a busy site has both kLeastBusyMisses misses and 1/kLeastBusyShare of the level's
// misses. The share bounds how many sites are kept for a process, however long it runs.
constexpr uint64_t kLeastBusyMisses = 100;
constexpr uint64_t kLeastBusyShare = 10'000;

bool is_busy(const SiteCounts& site, const std::vector<uint64_t>& totals) {
  for (size_t i = 0; i < totals.size(); ++i) {
    if (site.counts.misses(i) >= std::max(kLeastBusyMisses, totals[i] / kLeastBusyShare))
      return true;
  }
  return false;
}

void add_misses(std::vector<uint64_t>& sums, const SiteCounts& site) {
  sums.resize(site.counts.levels());
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += site.counts.misses(i);
}

std::tuple<SourceLineId, FunctionId, uint64_t> line_or_instruction(const Site& site) {
  if (site.place.line != SourceLineId{}) return {site.place.line, {}, 0};
  return {{}, site.place.function, site.instruction_address - site.module_start};
}

}  // namespace

void ObjectCounts::add(const ObjectCounts& more) {
  footprint_lines += more.footprint_lines;
  for (size_t i = 0; i < reuses.size(); ++i) reuses[i] += more.reuses[i];
}

void keep_busy_sites(std::vector<SiteCounts> all, const Catalog& catalog, ProcessCounts& process) {
  for (const SiteCounts& site : all) add_misses(process.misses, site);
  if (all.empty() || process.misses[0] < kLeastForFinding) return;

  std::map<std::tuple<SourceLineId, FunctionId, uint64_t>, std::vector<uint64_t>> places;
  for (const SiteCounts& site : all)
    add_misses(places[line_or_instruction(catalog.site(site.site))], site);
  for (SiteCounts& site : all) {
    if (!is_busy(site, process.misses)) continue;
    site.place_misses = places[line_or_instruction(catalog.site(site.site))];
    process.sites.push_back(std::move(site));
  }
}

}  // namespace footfall
