// A wrong finding costs a user more than a missing one, so each rule asks for strong evidence.
// docs/causes.md gives them in words.
#include "memory/findings/findings.h"

#include <algorithm>
#include <cstdlib>

#include "memory/findings/fault_figures.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

using enum FindingKind;

// Every process has some thousands of cold misses, and a forked child has its parent's again.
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

// Cells of one kind in one loop are one fault. A loop is a line, or else a function; in a stripped
// module the object stands for it, and in a bare trace a stretch of code does. Capacity is a fault
// of the object, wherever it shows.
Key key_of(FindingKind kind, const Evidence& cell) {
  if (kind == kCapacity) return {kind, {}, cell.object};
  const bool is_nameless = cell.place.file.empty() && cell.place.function.empty();
  return {kind, loop_of(cell.place), is_nameless ? cell.object : 0};
}

class Finder {
 public:
  Finder(const MemoryReport& memory, const std::vector<ObjectReport>& objects,
         const ProcessEvidence& process)
      : memory_(memory),
        objects_(objects),
        process_(process),
        totals_(memory.processes[process.process].totals) {}

  void add(const Evidence& cell) {
    // No change to the program's code would mend these.
    if (is_dynamic_loader(cell.place.module) ||
        objects_[cell.object].identity.name == kAllocatorsOwn)
      return;
    const std::optional<FindingKind> walk = fault_of_walk(cell);
    const std::optional<size_t> colliding = colliding_level(cell);
    if (colliding == 0U || (colliding && !walk)) {
      note(kConflictMisses, cell, Blame::kConflicts);
      // A walk down the columns of a matrix is the cause of its own conflicts, and has its own
      // cure.
      if (walk == kLargeStride && cell.fetched_share >= 0.5) {
        note(kLargeStride, cell, Blame::kConflicts);
      }
    } else if (walk) {
      // Another order fetches each line at least once too. Only packing the data saves cold misses.
      const bool packs = walk != kPointerChasing && !comes_back(cell);
      note(*walk, cell, packs ? Blame::kAll : Blame::kAllButCold);
    } else {
      note(kCapacity, cell, Blame::kCapacity);
    }
  }

  std::vector<Fault> finish() {
    std::vector<Fault> faults = false_sharing();
    // Threads that deal out neighbouring items each take long steps, and have the one cure.
    for (const Fault& sharing : faults) suspects_.erase({kLowLineUse, loop_of(sharing.place), 0});
    for (const auto& [key, suspect] : suspects_) {
      const std::optional<size_t> level = deepest_level_that_matters(suspect);
      if (level && !is_part_of_large_stride(key, suspect))
        faults.push_back(measure_fault(suspect, *level, process_, memory_));
    }
    return faults;
  }

 private:
  std::optional<FindingKind> fault_of_walk(const Evidence& cell) const {
    if (cell.pattern == Pattern::kPointerChasing) return kPointerChasing;
    if (cell.pattern != Pattern::kStrided || cell.caused.line_use.value_or(1) > kMostLowLineUse)
      return std::nullopt;
    const bool is_far = std::abs(cell.stride_bytes) > int64_t{8} * memory_.cache_line_bytes;
    return comes_back(cell) || is_far ? kLargeStride : kLowLineUse;
  }

  // Between a record and a row, what tells is whether the code comes back for the rest of a line.
  // With a short step that is out of line with the lines, one field too starts all over them.
  bool comes_back(const Evidence& cell) const {
    const uint64_t stride = std::abs(cell.stride_bytes);
    const uint64_t line = memory_.cache_line_bytes;
    return cell.fetched_share >= 0.5 && (stride > 4 * line || stride % line == 0);
  }

  // A walk down a column also walks the table of the rows, and has the one cure.
  bool is_part_of_large_stride(const Key& key, const Suspect& suspect) const {
    const auto column = suspects_.find({kLargeStride, std::get<1>(key), std::get<2>(key)});
    return suspect.kind == kLowLineUse && column != suspects_.end() &&
           column->second.misses(0) >= suspect.misses(0);
  }

  // Data about the size of a cache has some conflicts however it is laid out, and those are no
  // fault.
  std::optional<size_t> colliding_level(const Evidence& cell) const {
    const bool is_aligned = cell.pattern == Pattern::kStrided &&
                            cell.stride_bytes % (int64_t{4} * memory_.cache_line_bytes) == 0;
    const CountRow& cost = cell.caused.cost;
    for (size_t level = 0; level < cost.levels(); ++level) {
      const uint64_t conflicts =
          is_aligned ? cost.at("conflict_misses", level) : cost.at("sharp_conflict_misses", level);
      if (conflicts * 2 > cost.misses(level) && conflicts * 4 > cost.misses(0)) return level;
    }
    return std::nullopt;
  }

  void note(FindingKind kind, const Evidence& cell, Blame blame) {
    Suspect& suspect = suspects_[key_of(kind, cell)];
    suspect.kind = kind;
    suspect.cells.push_back({&cell, blame});
  }

  std::optional<size_t> deepest_level_that_matters(const Suspect& suspect) const {
    const size_t levels = process_.misses.size();
    for (size_t level = levels; level-- > 0;) {
      const uint64_t misses = suspect.misses(level);
      uint64_t all = 0;
      uint64_t cold = 0;
      for (const auto& [cell, blame] : suspect.cells) {
        all += cell->caused.cost.misses(level);
        cold += blame == Blame::kAll ? cell->caused.cost.at("cold_misses", level) : 0;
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

  // One for each object.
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
  const Totals& totals_;
  std::map<Key, Suspect> suspects_;
};

// The code that a fault must be in to be the same one in another process.
CodePlace code_of(const Fault& fault) {
  if (fault.kind == kCapacity || fault.kind == kFalseSharing)
    return {"", fault.place.module, "", 0, 0};
  return loop_of(fault.place);
}

}  // namespace

void FaultList::add(const ProcessEvidence& process) {
  Finder finder(memory_, objects_, process);
  for (const Evidence& cell : process.cells) finder.add(cell);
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
