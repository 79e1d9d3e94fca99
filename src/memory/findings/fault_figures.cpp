#include "memory/findings/fault_figures.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace footfall {

namespace {

// Sums counts by object and by source line (or by instruction, without line information).
class FaultParts {
 public:
  // Returns whether the place is a new one.
  bool add(const CodePlace& place, size_t object, uint64_t count) {
    const auto [found, is_new] =
        places_.try_emplace(place.file.empty() ? place : CodePlace{"", "", place.file, place.line});
    found->second[place] += count;
    objects_[object] += count;
    return is_new;
  }

  void store_in(Fault& fault) const {
    for (const auto& [line, instructions] : places_) {
      uint64_t count = 0;
      for (const auto& [place, own] : instructions) count += own;
      const auto count_of = [](const auto& instruction) { return instruction.second; };
      fault.parts.push_back({std::ranges::max_element(instructions, {}, count_of)->first, count});
    }
    std::ranges::stable_sort(fault.parts, std::greater<>(), &Finding::Part::count);
    fault.place = fault.parts[0].place;
    for (const auto& [line, instructions] : places_) {
      if (!instructions.contains(fault.place)) continue;
      for (const auto& [place, own] : instructions)
        fault.spans_functions |= place.function != fault.place.function;
    }

    for (const auto& [object, count] : objects_) fault.objects.push_back(object);
    std::ranges::stable_sort(fault.objects, std::greater<>(),
                             [&](size_t object) { return objects_.at(object); });
    fault.object = fault.objects[0];
  }

 private:
  std::map<CodePlace, std::map<CodePlace, uint64_t>> places_;  // by source line, then instruction
  std::map<size_t, uint64_t> objects_;
};

// Fills in the fault's strides, access pattern and cache line use.
void measure_walks(std::span<const FindingCandidate::BlamedSite> sites, Fault& fault) {
  std::set<uint64_t> strides;
  bool are_all_strided = true;
  uint64_t samples = 0;
  uint64_t lead = 0;
  uint64_t irregular = 0;
  uint64_t fetched_again = 0;
  uint64_t fetched_lines = 0;
  double used_lines = 0;
  for (const FindingCandidate::BlamedSite& one : sites) {
    const SiteEvidence& site = *one.evidence;
    are_all_strided &= site.pattern == Pattern::kStrided;
    strides.insert(std::abs(site.stride_bytes));
    fault.walks.emplace(site.object, std::abs(site.stride_bytes));
    samples += site.steps.total;
    lead += site.steps.lead;
    irregular += site.pattern == Pattern::kIrregular ? one.misses(fault.level) : 0;
    fetched_again += site.fetched_share >= 0.5 ? one.misses(fault.level) : 0;
    fetched_lines += site.caused.cost.misses(0);
    used_lines +=
        site.caused.line_use.value_or(0) * static_cast<double>(site.caused.cost.misses(0));
  }
  if (are_all_strided) fault.strides.assign(strides.begin(), strides.end());
  fault.has_other_steps = lead * 5 < samples * 4;
  fault.is_irregular = irregular * 2 > fault.level_misses;
  fault.fetches_lines_again = fetched_again * 2 > fault.level_misses;
  if (sites[0].evidence->caused.line_use)
    fault.line_use = used_lines / static_cast<double>(fetched_lines);
}

void measure_capacity(const ProcessEvidence::Object& object, uint64_t cache_lines, Fault& fault) {
  fault.footprint_lines = object.footprint_lines;
  const uint64_t cold = object.miss_curve.back().misses;
  const auto enough = std::ranges::find_if(object.miss_curve, [&](const CurvePoint& point) {
    return point.lines > cache_lines && (point.misses - cold) * 10 <= fault.level_misses;
  });
  if (enough != object.miss_curve.end()) fault.enough_lines = enough->lines;
}

}  // namespace

uint64_t FindingCandidate::BlamedSite::misses(size_t level) const {
  const CountRow& own = evidence->caused.cost;
  switch (blame) {
    case Blame::kAll:
      return own.misses(level);
    case Blame::kAllButCold:
      return own.misses(level) - own.at("cold_misses", level);
    case Blame::kConflicts:
      return own.at("conflict_misses", level);
    default:
      return own.capacity_misses(level);
  }
}

uint64_t FindingCandidate::misses(size_t level) const {
  uint64_t sum = 0;
  for (const BlamedSite& site : sites) sum += site.misses(level);
  return sum;
}

Fault measure_fault(const FindingCandidate& suspect, size_t level, const ProcessEvidence& process,
                    const MemoryReport& memory) {
  Fault fault;
  fault.kind = suspect.kind;
  for (size_t i = 0; i < process.misses.size(); ++i) fault.weight += suspect.misses(i);
  fault.level = level;
  fault.level_misses = suspect.misses(level);
  fault.process_misses = process.misses[level];

  std::vector<FindingCandidate::BlamedSite> sites = suspect.sites;
  std::erase_if(sites,
                [&](const FindingCandidate::BlamedSite& site) { return site.misses(level) == 0; });
  FaultParts parts;
  for (const FindingCandidate::BlamedSite& site : sites) {
    if (parts.add(site.evidence->place, site.evidence->object, site.misses(level)))
      fault.place_misses += site.evidence->place_misses[level];
  }
  parts.store_in(fault);
  measure_walks(sites, fault);
  if (fault.kind == FindingKind::kCapacity) {
    measure_capacity(process.objects.at(fault.object),
                     memory.caches[level].shape.size_bytes / memory.cache_line_bytes, fault);
  }
  return fault;
}

Fault measure_sharing(std::span<const ProcessEvidence::SharedSite* const> sites) {
  Fault fault;
  fault.kind = FindingKind::kFalseSharing;
  FaultParts parts;
  std::set<uint64_t> lines;
  std::map<CodePlace, uint64_t> readers;
  uint64_t beside_readers = 0;
  uint64_t between_processes = 0;
  for (const ProcessEvidence::SharedSite* site : sites) {
    const Contention& contention = site->contention;
    parts.add(site->place, site->object, contention.writes);
    fault.weight += contention.writes;
    fault.threads = std::max(fault.threads, contention.parties);
    between_processes += contention.is_between_processes ? contention.writes : 0;
    if (!is_write(contention.rival)) {
      readers[site->rival] += contention.writes;
      beside_readers += contention.writes;
    }
    lines.insert(contention.lines.begin(), contention.lines.end());
  }
  parts.store_in(fault);
  fault.shared_cache_lines = lines.size();
  fault.is_between_processes = 2 * between_processes > fault.weight;
  if (2 * beside_readers > fault.weight)
    fault.reader =
        std::ranges::max_element(readers, {}, [](const auto& one) { return one.second; })->first;
  return fault;
}

}  // namespace footfall
