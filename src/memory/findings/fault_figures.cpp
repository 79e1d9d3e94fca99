#include "memory/findings/fault_figures.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

namespace footfall {

namespace {

// Sums stalls and counts by object and by source line (or by instruction, without line
// information).
class FaultParts {
 public:
  // Returns whether the place is a new one.
  bool add(const CodePlace& place, size_t object, uint64_t count, uint64_t stall_ns) {
    const auto [found, is_new] =
        places_.try_emplace(place.file.empty() ? place : CodePlace{"", "", place.file, place.line});
    for (Weight* weight : {&found->second[place], &objects_[object]})
      *weight = {weight->first + stall_ns, weight->second + count};
    return is_new;
  }

  void store_in(Fault& fault) const {
    for (const auto& [line, instructions] : places_) {
      const auto weight_of = [](const auto& instruction) { return instruction.second; };
      Finding::Part part{std::ranges::max_element(instructions, {}, weight_of)->first};
      for (const auto& [place, own] : instructions) {
        part.stall_ns += own.first;
        part.count += own.second;
      }
      fault.stall_ns += part.stall_ns;
      fault.parts.push_back(std::move(part));
    }
    fault.process_stall_ns = fault.stall_ns;
    std::ranges::stable_sort(fault.parts, std::greater<>(), [](const Finding::Part& part) {
      return Weight(part.stall_ns, part.count);
    });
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
  using Weight = std::pair<uint64_t, uint64_t>;  // a stall and a count

  std::map<CodePlace, std::map<CodePlace, Weight>> places_;  // by source line, then instruction
  std::map<size_t, Weight> objects_;
};

// Fills in the fault's strides, access pattern and cache line use.
void measure_walks(std::span<const FindingCandidate::BlamedSite> sites, Fault& fault) {
  std::set<uint64_t> strides;
  bool are_all_strided = true;
  uint64_t samples = 0;
  uint64_t lead = 0;
  uint64_t irregular = 0;
  uint64_t fetched_again = 0;
  uint64_t conflicts = 0;
  uint64_t fetched_lines = 0;
  double used_lines = 0;
  for (const FindingCandidate::BlamedSite& one : sites) {
    const SiteEvidence& site = *one.evidence;
    are_all_strided &= site.pattern == Pattern::kStrided;
    strides.insert(std::abs(site.stride_bytes));
    fault.walks.emplace(site.object, std::abs(site.stride_bytes));
    samples += site.steps.total;
    lead += site.steps.lead;
    irregular += site.pattern == Pattern::kIrregular || site.pattern == Pattern::kPointerChasing
                     ? one.misses(fault.level)
                     : 0;
    fetched_again += site.fetched_share >= 0.5 ? one.misses(fault.level) : 0;
    conflicts += site.caused.cost.at("conflict_misses", fault.level);
    fetched_lines += site.caused.cost.misses(0);
    used_lines +=
        site.caused.line_use.value_or(0) * static_cast<double>(site.caused.cost.misses(0));
  }
  if (are_all_strided) fault.strides.assign(strides.begin(), strides.end());
  fault.has_other_steps = lead * 5 < samples * 4;
  fault.is_irregular = irregular * 2 > fault.level_misses;
  fault.fetches_lines_again = fetched_again * 2 > fault.level_misses;
  fault.has_conflicts = conflicts * 2 > fault.level_misses;
  if (sites[0].evidence->caused.line_use && fetched_lines > 0)
    fault.line_use = used_lines / static_cast<double>(fetched_lines);
}

void measure_capacity(const ProcessEvidence::Object& object, uint64_t cache_lines, Fault& fault) {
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
    case Blame::kWalks:
    case Blame::kRefaults:
      return own.misses(level);
    case Blame::kStreams:
      return own.at("prefetched_misses", level);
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

uint64_t FindingCandidate::stall_ns() const {
  uint64_t sum = 0;
  for (const BlamedSite& site : sites) sum += site.stall_ns;
  return sum;
}

uint64_t FindingCandidate::sum_of(Metric metric) const {
  uint64_t sum = 0;
  for (const BlamedSite& site : sites) sum += site.evidence->caused.cost.at(metric);
  return sum;
}

std::vector<double> miss_penalties(const MemoryReport& memory) {
  constexpr double kLeastPenaltyNs = 0.1;
  MemoryConfig config;
  for (const CacheReport& cache : memory.caches) config.caches.push_back(cache.shape);
  config.costs = memory.time.value_or(TimeReport{}).costs;
  std::vector<LevelCosts> levels = config.costs_by_level().caches;
  levels.push_back(config.costs.memory);
  std::vector<double> penalties;
  for (size_t level = 1; level < levels.size(); ++level)
    penalties.push_back(
        std::max(levels[level].latency_ns - levels[level - 1].latency_ns, kLeastPenaltyNs));
  return penalties;
}

// The parts of a site's stall are known one by one. Where two of them cross, each is taken to have
// the same share of the other as of the whole.
uint64_t blamed_stall(const SiteEvidence& site, Blame blame, std::span<const double> penalties) {
  const CountRow& own = site.caused.cost;
  const uint64_t of_misses = own.at("stall_ns") - own.at("fault_stall_ns");
  const uint64_t warm = of_misses - own.at("cold_stall_ns");
  if (blame == Blame::kAll) return of_misses;
  if (blame == Blame::kAllButCold) return warm;
  if (blame == Blame::kStreams) return own.at("stream_stall_ns");
  if (blame == Blame::kWalks) return own.at("walk_stall_ns");
  if (blame == Blame::kRefaults) return own.at("refault_stall_ns");
  double blamed = 0;
  double all = 0;
  for (size_t level = 0; level < penalties.size(); ++level) {
    blamed += penalties[level] *
              static_cast<double>(FindingCandidate::BlamedSite{&site, blame}.misses(level));
    all += penalties[level] * static_cast<double>(own.misses(level) - own.at("cold_misses", level));
  }
  if (all == 0 || of_misses == 0) return 0;
  const double in_walks =
      static_cast<double>(own.at("walk_stall_ns")) / static_cast<double>(of_misses);
  return std::llround(static_cast<double>(warm) * (1 - in_walks) * blamed / all);
}

Fault measure_fault(const FindingCandidate& suspect, size_t level, const ProcessEvidence& process,
                    const MemoryReport& memory) {
  Fault fault;
  fault.kind = suspect.kind;
  for (size_t i = 0; i < process.misses.size(); ++i) fault.weight += suspect.misses(i);
  fault.level = level;
  fault.level_misses = suspect.misses(level);
  fault.process_misses = process.misses[level];
  if (fault.kind == FindingKind::kTlbReach) fault.events = suspect.sum_of("walks");
  if (fault.kind == FindingKind::kAllocationChurn) fault.events = suspect.sum_of("refaults");

  FaultParts parts;
  for (const FindingCandidate::BlamedSite& site : suspect.sites) {
    const SiteEvidence& own = *site.evidence;
    if (parts.add(own.user_place, own.object, site.misses(level), site.stall_ns))
      fault.place_misses += own.place_misses[level];
  }
  parts.store_in(fault);
  measure_walks(suspect.sites, fault);
  for (const size_t object : fault.objects)
    fault.footprint_lines += process.objects.at(object).footprint_lines;
  if (fault.kind == FindingKind::kCapacity && fault.objects.size() == 1 && !memory.bursts) {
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
  std::set<uint32_t> writers;
  std::map<CodePlace, uint64_t> readers;
  uint64_t beside_readers = 0;
  uint64_t between_processes = 0;
  std::map<std::array<FieldSpan, 2>, uint64_t> by_fields;
  for (const ProcessEvidence::SharedSite* site : sites) {
    const Contention& contention = site->contention;
    parts.add(site->user_place, site->object, contention.writes, contention.stall_ns);
    fault.weight += contention.writes;
    by_fields[site->fields] += contention.writes;
    fault.threads = std::max(fault.threads, contention.parties);
    if (!contention.is_between_processes)
      writers.insert(contention.writers.begin(), contention.writers.end());
    between_processes += contention.is_between_processes ? contention.writes : 0;
    if (!is_write(contention.rival)) {
      readers[site->rival] += contention.writes;
      beside_readers += contention.writes;
    }
    lines.insert(contention.lines.begin(), contention.lines.end());
  }
  parts.store_in(fault);
  fault.contending_fields =
      std::ranges::max_element(by_fields, {}, [](const auto& one) { return one.second; })->first;
  fault.writers = writers.size();
  fault.shared_cache_lines = lines.size();
  fault.is_between_processes = 2 * between_processes > fault.weight;
  if (2 * beside_readers > fault.weight)
    fault.reader =
        std::ranges::max_element(readers, {}, [](const auto& one) { return one.second; })->first;
  return fault;
}

}  // namespace footfall
