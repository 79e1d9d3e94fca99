// A wrong finding costs a user more than a missing one, so each rule asks for strong evidence.
// docs/causes.md describes the rules.
#include "memory/findings/findings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "memory/findings/fault_figures.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

using enum FindingKind;

// Cold misses are discounted: every process has thousands, and a forked child repeats its parent's.
constexpr uint64_t kColdMissesForOne = 10;
constexpr double kLeastShareOfWrites = 0.005;
constexpr double kMostLowLineUse = 0.35;
constexpr double kMostOfAStall = 0.6;
constexpr double kLeastShareOfLargestPart = 0.02;
// Faults of one kind that each have less than this share of a process's time are told together.
constexpr double kSmallShareOfTime = 0.1;

bool is_at_least(uint64_t part, double share, uint64_t whole) {
  return static_cast<double>(part) >= share * static_cast<double>(whole);
}

// A static program has the C library within it, with no source lines and under reserved names.
bool is_in_runtime(const CodePlace& place) {
  return is_runtime_library(place.module) ||
         (place.file.empty() &&
          (place.function.starts_with('_') || place.function.starts_with("pthread_")));
}

using Key = std::tuple<FindingKind, CodePlace, size_t>;

// Sites with the same kind of fault in one loop form one fault. A loop is identified by its source
// line, or else its function; in a stripped module by the object, and in a trace without symbols by
// an address range. Capacity faults are grouped by object, wherever the misses occur. The kinds
// after that have one cure for a whole process.
Key key_of(FindingKind kind, const SiteEvidence& site) {
  if (kind > kCapacity) return {kind, {}, 0};
  if (kind == kCapacity) return {kind, {}, site.object};
  const bool is_nameless = site.user_place.file.empty() && site.user_place.function.empty();
  return {kind, loop_of(site.user_place), is_nameless ? site.object : 0};
}

class Finder {
 public:
  Finder(const MemoryReport& memory, const std::vector<ObjectReport>& objects,
         const ProcessEvidence& process)
      : memory_(memory),
        objects_(objects),
        process_(process),
        totals_(memory.processes[process.process].totals),
        penalties_(miss_penalties(memory)) {
    // Faults are measured against the process's work, however long its threads waited.
    totals_.reads -= std::min(process.spinning.reads, totals_.reads);
    totals_.writes -= std::min(process.spinning.writes, totals_.writes);
  }

  void add(const SiteEvidence& site) {
    // No change to the program's code would avoid misses in the loader or the allocator's data.
    if (is_dynamic_loader(site.place.module)) return;
    const ObjectName& identity = objects_[site.object].identity;
    const bool is_file = identity.kind == ObjectKind::kMapping && !identity.name.starts_with('[');
    if (!is_file) add_suspect(kAllocationChurn, site, Blame::kRefaults);
    if (identity.name == kAllocatorObjectName) return;
    const std::optional<FindingKind> walk = fault_of_walk(site);
    const std::optional<size_t> colliding = colliding_level(site);
    // Walking down a matrix's columns causes conflicts and page walks too, and one remedy cures
    // all.
    if (walk == kLargeStride && site.fetched_share >= 0.5 && colliding != 0U)
      return add_suspect(kLargeStride, site, Blame::kAllButCold);
    if (walk && colliding != 0U && !is_mostly_page_walks(site)) {
      // Reordering still fetches each cache line once. Only packing the data saves cold misses.
      const bool packs = walk != kPointerChasing && !comes_back(site);
      return add_suspect(*walk, site, packs ? Blame::kAll : Blame::kAllButCold);
    }
    if (has_small_pages()) add_suspect(kTlbReach, site, Blame::kWalks);
    if (colliding) return add_suspect(kConflictMisses, site, Blame::kConflicts);
    if (has_share(site, "stream_stall_ns", kMostOfAStall))
      return add_suspect(kBandwidth, site, Blame::kStreams);
    add_suspect(kCapacity, site, Blame::kCapacity);
  }

  std::vector<Fault> finish() {
    std::vector<Fault> faults = false_sharing();
    // Threads that share out adjacent items also stride, but fixing the false sharing cures both.
    for (const Fault& sharing : faults) suspects_.erase({kLowLineUse, loop_of(sharing.place), 0});
    find_passes_over_one_object();
    join_parts_of_one_fault();
    std::map<FindingKind, std::vector<const FindingCandidate*>> small;
    for (const auto& [key, suspect] : suspects_) {
      if (!has_enough_evidence(suspect)) continue;
      is_small(suspect) ? small[suspect.kind].push_back(&suspect)
                        : faults.push_back(measure(suspect));
    }
    for (const auto& [kind, suspects] : small) {
      FindingCandidate all{kind, {}};
      for (const FindingCandidate* one : suspects) absorb(all, *one);
      faults.push_back(measure(all));
    }
    return faults;
  }

 private:
  static bool has_share(const SiteEvidence& site, Metric part, double share) {
    const CountRow& cost = site.caused.cost;
    return is_at_least(cost.at(part), share, cost.at("stall_ns") - cost.at("fault_stall_ns"));
  }

  bool has_small_pages() const { return memory_.tlb_shape.page_bytes < (2 << 20); }

  // A chain through a few lines of each page would be cached well enough, if it were not for those.
  bool is_mostly_page_walks(const SiteEvidence& site) const {
    const ObjectReport& object = objects_[site.object];
    const bool is_sparse =
        site.pattern == Pattern::kPointerChasing && !memory_.bursts && object.size.peak_bytes > 0 &&
        object.size.peak_bytes / 16 >= object.footprint_lines * memory_.cache_line_bytes;
    return has_small_pages() &&
           has_share(site, "walk_stall_ns", is_sparse ? kMostOfAStall * 2 / 3 : kMostOfAStall);
  }

  static void absorb(FindingCandidate& whole, const FindingCandidate& part) {
    std::ranges::copy(part.sites, std::back_inserter(whole.sites));
  }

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

  // Streams that keep coming back to update one object can be done in blocks, with the same bytes.
  void find_passes_over_one_object() {
    const auto streams = suspects_.find({kBandwidth, {}, 0});
    if (streams == suspects_.end()) return;
    std::map<size_t, uint64_t> repeated;
    uint64_t all_repeated = 0;
    for (const FindingCandidate::BlamedSite& site : streams->second.sites) {
      const uint64_t stall = blamed_stall(*site.evidence, Blame::kCapacity, penalties_);
      repeated[site.evidence->object] += site.evidence->is_write ? 0 : stall;
      all_repeated += stall;
    }
    const auto [object, stall] =
        *std::ranges::max_element(repeated, {}, [](const auto& entry) { return entry.second; });
    const CountRow& cost = objects_[object].caused.cost;
    if (stall == 0 || !is_at_least(stall, 0.7, all_repeated) ||
        !is_at_least(cost.at("writes"), 0.3, cost.accesses()))
      return;
    const auto taken = suspects_.extract(streams);
    for (const FindingCandidate::BlamedSite& site : taken.mapped().sites) {
      const bool is_repeated = site.evidence->object == object;
      add_suspect(is_repeated ? kCapacity : kBandwidth, *site.evidence,
                  is_repeated ? Blame::kCapacity : Blame::kStreams);
    }
  }

  void join_parts_of_one_fault() {
    std::map<CodePlace, FindingCandidate*> capacities;  // by the loop that stalls most
    std::map<std::tuple<FindingKind, std::string_view, size_t, int64_t>, FindingCandidate*> walks;
    for (auto next = suspects_.begin(); next != suspects_.end();) {
      auto& [key, suspect] = *next;
      FindingCandidate* whole = &suspect;
      // Walking down a column also walks the table of row pointers.
      const auto column = suspects_.find({kLargeStride, std::get<1>(key), std::get<2>(key)});
      if (suspect.kind == kLowLineUse && column != suspects_.end() &&
          std::abs(suspect.sites[0].evidence->stride_bytes) <= 2 * int64_t{sizeof(void*)})
        whole = &column->second;
      // Objects that one loop uses together push each other out.
      if (suspect.kind == kCapacity)
        whole = capacities.try_emplace(loop_of(suspect.sites[0].evidence->user_place), whole)
                    .first->second;
      // The loops of one function that walk one object in one way have one cure.
      if (const SiteEvidence& first = *suspect.sites[0].evidence;
          whole == &suspect && suspect.kind < kFalseSharing && !first.user_place.function.empty()) {
        whole = walks
                    .try_emplace(
                        {suspect.kind, first.user_place.function, first.object, first.stride_bytes},
                        whole)
                    .first->second;
      }
      if (whole != &suspect) absorb(*whole, suspect);
      next = whole != &suspect ? suspects_.erase(next) : std::next(next);
    }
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
    const uint64_t stall = blamed_stall(site, blame, penalties_);
    if (stall == 0) return;
    FindingCandidate& suspect = suspects_[key_of(kind, site)];
    suspect.kind = kind;
    suspect.sites.push_back({&site, blame, stall});
  }

  // Returns the deepest level that has a good part of the suspect's latency.
  size_t level_that_matters(const FindingCandidate& suspect) const {
    // Cold misses are cheap in pages that have just been cleared.
    const bool is_warm = 2 * suspect.sum_of("cold_stall_ns") < suspect.stall_ns();
    std::vector<double> weights(penalties_.size());
    for (const FindingCandidate::BlamedSite& site : suspect.sites) {
      for (size_t level = 0; level < weights.size(); ++level) {
        const uint64_t warm =
            FindingCandidate::BlamedSite{site.evidence, Blame::kAllButCold}.misses(level);
        weights[level] += penalties_[level] * static_cast<double>(std::min(
                                                  site.misses(level), is_warm ? warm : UINT64_MAX));
      }
    }
    const double most = *std::ranges::max_element(weights);
    size_t level = weights.size() - 1;
    while (level > 0 && (most == 0 || 2 * weights[level] < most)) --level;
    return level;
  }

  bool has_enough_evidence(const FindingCandidate& suspect) const {
    if (suspect.kind == kAllocationChurn)
      return suspect.sum_of("refaults") >= kLeastRefaultsForFinding;
    if (suspect.kind == kTlbReach) return suspect.sum_of("walks") >= kLeastForFinding;
    // Nearly every program has more data than its first cache holds.
    const bool needs_depth = suspect.kind == kCapacity || suspect.kind == kBandwidth;
    const size_t level = needs_depth && penalties_.size() > 1 ? 1 : 0;
    uint64_t cold = 0;
    for (const auto& [site, blame, stall] : suspect.sites) {
      if (blame == Blame::kAll || blame == Blame::kStreams)
        cold += site->caused.cost.at("cold_misses", level);
    }
    const uint64_t misses = suspect.misses(level);
    cold = std::min(cold, misses);
    return level_that_matters(suspect) >= level &&
           misses - cold + cold / kColdMissesForOne >= kLeastForFinding;
  }

  bool is_small(const FindingCandidate& suspect) const {
    const double share_of_code =
        static_cast<double>(totals_.accesses()) /
        static_cast<double>(std::max<uint64_t>(memory_.totals.accesses(), 1));
    const double code_ns =
        share_of_code * static_cast<double>(memory_.time.value_or(TimeReport{}).code_ns);
    return !is_at_least(suspect.stall_ns(), kSmallShareOfTime,
                        process_.stall_ns + std::llround(code_ns));
  }

  // Loops that add next to nothing are left out of what is told.
  Fault measure(FindingCandidate suspect) const {
    std::map<CodePlace, uint64_t> stalls;
    const auto stall_beside = [&](const FindingCandidate::BlamedSite& site) -> uint64_t& {
      return stalls[loop_of(site.evidence->user_place)];
    };
    uint64_t most = 0;
    for (const auto& site : suspect.sites)
      most = std::max(most, stall_beside(site) += site.stall_ns);
    std::erase_if(suspect.sites, [&](const auto& site) {
      return !is_at_least(stall_beside(site), kLeastShareOfLargestPart, most);
    });
    Fault fault = measure_fault(suspect, level_that_matters(suspect), process_, memory_);
    fault.is_several = std::ranges::any_of(fault.parts, [&](const Finding::Part& part) {
      return loop_of(part.place) != loop_of(fault.place);
    });
    return fault;
  }

  // Returns at most one fault for each object.
  std::vector<Fault> false_sharing() const {
    std::map<size_t, std::vector<const ProcessEvidence::SharedSite*>> by_object;
    for (const ProcessEvidence::SharedSite& site : process_.sharing) {
      if (!is_in_runtime(site.place)) by_object[site.object].push_back(&site);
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
  std::vector<double> penalties_;
  std::map<Key, FindingCandidate> suspects_;
};

}  // namespace

std::vector<Fault> find_faults(const MemoryReport& memory, const std::vector<ObjectReport>& objects,
                               const ProcessEvidence& process) {
  Finder finder(memory, objects, process);
  for (const SiteEvidence& site : process.sites) finder.add(site);
  return finder.finish();
}

}  // namespace footfall
