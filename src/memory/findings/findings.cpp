// A wrong finding costs a user more than a missing one, so each rule asks for strong evidence.
// docs/causes.md describes the rules.
#include "memory/findings/findings.h"

#include <algorithm>
#include <cstdlib>

#include "memory/findings/fault_figures.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

using enum FindingKind;

// Cold misses are discounted: every process has thousands, and a forked child repeats its parent's.
constexpr uint64_t kColdMissesForOne = 10;
constexpr double kLeastShareOfMisses = 0.03;
constexpr double kLeastFirstLevelRate = 0.002;  // misses for each access of the process
constexpr double kLeastDeeperRate = 0.0003;
constexpr double kLeastShareOfWrites = 0.005;
constexpr double kMostLowLineUse = 0.35;

bool is_at_least(uint64_t part, double share, uint64_t whole) {
  return static_cast<double>(part) >= share * static_cast<double>(whole);
}

using Key = std::tuple<FindingKind, CodePlace, size_t>;

// Sites with the same kind of fault in one loop form one fault. A loop is identified by its source
// line, or else its function; in a stripped module by the object, and in a trace without symbols by
// an address range. Capacity faults are grouped by object, wherever the misses occur.
Key key_of(FindingKind kind, const SiteEvidence& site) {
  if (kind == kCapacity) return {kind, {}, site.object};
  const bool is_nameless = site.place.file.empty() && site.place.function.empty();
  return {kind, loop_of(site.place), is_nameless ? site.object : 0};
}

class Finder {
 public:
  Finder(const MemoryReport& memory, const std::vector<ObjectReport>& objects,
         const ProcessEvidence& process)
      : memory_(memory),
        objects_(objects),
        process_(process),
        totals_(memory.processes[process.process].totals) {
    // Faults are measured against the process's work, however long its threads waited.
    totals_.reads -= std::min(process.spinning.reads, totals_.reads);
    totals_.writes -= std::min(process.spinning.writes, totals_.writes);
  }

  void add(const SiteEvidence& site) {
    // No change to the program's code would avoid misses in the loader or the allocator's data.
    if (is_dynamic_loader(site.place.module) ||
        objects_[site.object].identity.name == kAllocatorObjectName)
      return;
    const std::optional<FindingKind> walk = fault_of_walk(site);
    const std::optional<size_t> colliding = colliding_level(site);
    if (colliding == 0U || (colliding && !walk)) {
      add_suspect(kConflictMisses, site, Blame::kConflicts);
      // Walking down a matrix's columns causes conflicts too, but has a different remedy.
      if (walk == kLargeStride && site.fetched_share >= 0.5) {
        add_suspect(kLargeStride, site, Blame::kConflicts);
      }
    } else if (walk) {
      // Reordering still fetches each cache line once. Only packing the data saves cold misses.
      const bool packs = walk != kPointerChasing && !comes_back(site);
      add_suspect(*walk, site, packs ? Blame::kAll : Blame::kAllButCold);
    } else {
      add_suspect(kCapacity, site, Blame::kCapacity);
    }
  }

  std::vector<Fault> finish() {
    std::vector<Fault> faults = false_sharing();
    // Threads that share out adjacent items also stride, but fixing the false sharing cures both.
    for (const Fault& sharing : faults) suspects_.erase({kLowLineUse, loop_of(sharing.place), 0});
    for (const auto& [key, suspect] : suspects_) {
      const std::optional<size_t> level = deepest_level_that_matters(suspect);
      if (level && !is_part_of_large_stride(key, suspect))
        faults.push_back(measure_fault(suspect, *level, process_, memory_));
    }
    return faults;
  }

 private:
  std::optional<FindingKind> fault_of_walk(const SiteEvidence& site) const {
    if (site.pattern == Pattern::kPointerChasing) return kPointerChasing;
    if (site.pattern != Pattern::kStrided || site.caused.line_use.value_or(1) > kMostLowLineUse)
      return std::nullopt;
    const bool is_far = std::abs(site.stride_bytes) > int64_t{8} * memory_.cache_line_bytes;
    return comes_back(site) || is_far ? kLargeStride : kLowLineUse;
  }

  // Whether the code comes back for the rest of each cache line, which tells a matrix row from a
  // struct. Short unaligned strides are excluded: with those, even one field hits every offset.
  bool comes_back(const SiteEvidence& site) const {
    const uint64_t stride = std::abs(site.stride_bytes);
    const uint64_t line = memory_.cache_line_bytes;
    return site.fetched_share >= 0.5 && (stride > 4 * line || stride % line == 0);
  }

  // Walking down a column also walks the table of row pointers, and one remedy cures both.
  bool is_part_of_large_stride(const Key& key, const FindingCandidate& suspect) const {
    const auto column = suspects_.find({kLargeStride, std::get<1>(key), std::get<2>(key)});
    return suspect.kind == kLowLineUse && column != suspects_.end() &&
           column->second.misses(0) >= suspect.misses(0);
  }

  // Data of about a cache's size has some conflicts in any layout, so those do not count.
  std::optional<size_t> colliding_level(const SiteEvidence& site) const {
    const bool is_aligned = site.pattern == Pattern::kStrided &&
                            site.stride_bytes % (int64_t{4} * memory_.cache_line_bytes) == 0;
    const CountRow& cost = site.caused.cost;
    for (size_t level = 0; level < cost.levels(); ++level) {
      const uint64_t conflicts =
          is_aligned ? cost.at("conflict_misses", level) : cost.at("sharp_conflict_misses", level);
      if (conflicts * 2 > cost.misses(level) && conflicts * 4 > cost.misses(0)) return level;
    }
    return std::nullopt;
  }

  void add_suspect(FindingKind kind, const SiteEvidence& site, Blame blame) {
    FindingCandidate& suspect = suspects_[key_of(kind, site)];
    suspect.kind = kind;
    suspect.sites.push_back({&site, blame});
  }

  std::optional<size_t> deepest_level_that_matters(const FindingCandidate& suspect) const {
    const size_t levels = process_.misses.size();
    for (size_t level = levels; level-- > 0;) {
      const uint64_t misses = suspect.misses(level);
      uint64_t all = 0;
      uint64_t cold = 0;
      for (const auto& [site, blame] : suspect.sites) {
        all += site->caused.cost.misses(level);
        cold += blame == Blame::kAll ? site->caused.cost.at("cold_misses", level) : 0;
      }
      // Nearly every program has more data than its first cache holds.
      if (suspect.kind == kCapacity &&
          ((level == 0 && levels > 1) || !is_at_least(misses, 0.4, all)))
        continue;
      if (misses - cold + cold / kColdMissesForOne >= kLeastForFinding &&
          is_at_least(misses, kLeastShareOfMisses, process_.misses[level]) &&
          is_at_least(misses, level == 0 ? kLeastFirstLevelRate : kLeastDeeperRate,
                      totals_.accesses())) {
        return level;
      }
    }
    return std::nullopt;
  }

  // Returns at most one fault for each object.
  std::vector<Fault> false_sharing() const {
    std::map<size_t, std::vector<const ProcessEvidence::SharedSite*>> by_object;
    for (const ProcessEvidence::SharedSite& site : process_.sharing) {
      if (!is_runtime_library(site.place.module)) by_object[site.object].push_back(&site);
    }
    std::vector<Fault> faults;
    for (const auto& [object, sites] : by_object) {
      Fault fault = measure_sharing(sites);
      if (fault.weight >= kLeastForFinding &&
          is_at_least(fault.weight, kLeastShareOfWrites, totals_.writes))
        faults.push_back(std::move(fault));
    }
    return faults;
  }

  const MemoryReport& memory_;
  const std::vector<ObjectReport>& objects_;
  const ProcessEvidence& process_;
  Totals totals_;
  std::map<Key, FindingCandidate> suspects_;
};

// Faults of different processes can be merged only if this location is equal.
CodePlace code_of(const Fault& fault) {
  if (fault.kind == kCapacity || fault.kind == kFalseSharing)
    return {"", fault.place.module, "", 0, 0};
  return loop_of(fault.place);
}

}  // namespace

void FaultList::add(const ProcessEvidence& process) {
  Finder finder(memory_, objects_, process);
  for (const SiteEvidence& site : process.sites) finder.add(site);
  for (Fault& fault : finder.finish()) {
    fault.process = process.process;
    fault.summed_weight = fault.weight;
    const auto [found, is_new] = faults_.try_emplace(
        {fault.kind, code_of(fault), {fault.objects.begin(), fault.objects.end()}}, fault);
    if (is_new) continue;
    Fault& kept = found->second;
    fault.processes = ++kept.processes;
    fault.summed_weight = kept.summed_weight += fault.weight;
    if (std::pair(fault.weight, kept.process) > std::pair(kept.weight, fault.process))
      kept = std::move(fault);
  }
}

std::vector<Fault> FaultList::take() {
  std::vector<Fault> faults;
  faults.reserve(faults_.size());
  for (auto& [key, fault] : faults_) faults.push_back(std::move(fault));
  std::ranges::stable_sort(faults, std::greater<>(), &Fault::summed_weight);
  return faults;
}

}  // namespace footfall
