#include "memory/findings/process_counts.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace footfall {

namespace {

// At some level, a busy site has both kLeastBusyMisses misses and 1/kLeastBusyShare of the level's
// misses, or that share of the stall. The share bounds how many sites are kept for a process,
// however long it runs.
constexpr uint64_t kLeastBusyMisses = 100;
constexpr uint64_t kLeastBusyShare = 10'000;

bool is_busy(const SiteCounts& site, const ProcessCounts& process) {
  constexpr uint64_t kLeastBusyStallNs = 20'000;
  const std::vector<uint64_t>& totals = process.misses;
  if (site.counts.at("stall_ns") >= std::max(kLeastBusyStallNs, process.stall_ns / kLeastBusyShare))
    return true;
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
  if (site.caller != Place{}) return {site.caller.line, {}, 0};
  if (site.place.line != SourceLineId{}) return {site.place.line, {}, 0};
  return {{}, site.place.function, site.instruction_address - site.module_start};
}

// A finding is about an instruction's walk through an object, whichever fields it meets.
void join_fields(std::vector<SiteCounts>& all, const Catalog& catalog) {
  boost::unordered_flat_map<SiteId, size_t> places(all.size());
  size_t count = 0;
  for (SiteCounts& site : all) {
    const auto [found, is_new] = places.try_emplace(catalog.without_fields(site.site), count);
    if (!is_new) {
      all[found->second].counts.merge(site.counts);
    } else if (SiteCounts& place = all[count++]; &place != &site) {
      place = std::move(site);
    }
  }
  all.resize(count);
}

}  // namespace

void ObjectCounts::add(const ObjectCounts& more) {
  footprint_lines += more.footprint_lines;
  for (size_t i = 0; i < reuses.size(); ++i) reuses[i] += more.reuses[i];
}

void keep_busy_sites(std::vector<SiteCounts> all, const Catalog& catalog, ProcessCounts& process) {
  uint64_t refaults = 0;
  uint64_t walks = 0;
  for (const SiteCounts& site : all) {
    add_misses(process.misses, site);
    process.stall_ns += site.counts.at("stall_ns");
    refaults += site.counts.at("refaults");
    walks += site.counts.at("walks");
  }
  if (all.empty() || (std::max(process.misses[0], walks) < kLeastForFinding &&
                      refaults < kLeastRefaultsForFinding))
    return;

  join_fields(all, catalog);
  std::map<std::tuple<SourceLineId, FunctionId, uint64_t>, std::vector<uint64_t>> places;
  for (const SiteCounts& site : all) {
    if (!is_busy(site, process)) continue;
    process.sites.push_back(site);
    places.try_emplace(line_or_instruction(catalog.site(site.site)));
  }
  for (const SiteCounts& site : all) {
    if (const auto found = places.find(line_or_instruction(catalog.site(site.site)));
        found != places.end())
      add_misses(found->second, site);
  }
  for (SiteCounts& site : process.sites)
    site.place_misses = places[line_or_instruction(catalog.site(site.site))];
}

}  // namespace footfall
