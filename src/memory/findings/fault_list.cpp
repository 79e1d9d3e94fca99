#include "memory/findings/fault_list.h"

#include <algorithm>
#include <cmath>

#include "memory/findings/gains.h"

namespace footfall {

namespace {

// Faults of different processes can be merged only if this location is equal.
CodePlace code_of(const Fault& fault) {
  if (fault.kind >= FindingKind::kFalseSharing) return {"", fault.place.module, "", 0, 0};
  return loop_of(fault.place);
}

// Each function's time without misses is taken to be where its stall is.
uint64_t code_ns_of(const Fault& fault, const MemoryReport& memory) {
  double ns = 0;
  for (const Finding::Part& part : fault.parts) {
    const auto function = std::ranges::find_if(memory.functions, [&](const FunctionReport& row) {
      const CodePlace& place = part.place;
      return place.library_module.empty()
                 ? row.name == place.function && row.module == place.module
                 : row.name == place.library_function && row.module == place.library_module;
    });
    if (function == memory.functions.end()) continue;
    ns += static_cast<double>(function->code_ns) * static_cast<double>(part.stall_ns) /
          static_cast<double>(std::max<uint64_t>(
              function->cost.at("stall_ns") - function->cost.at("fault_stall_ns"),
              part.stall_ns + 1));
  }
  return std::llround(ns * static_cast<double>(fault.stall_ns) /
                      static_cast<double>(std::max<uint64_t>(fault.process_stall_ns, 1)));
}

}  // namespace

void FaultList::add(const ProcessEvidence& process) {
  for (Fault& fault : find_faults(memory_, objects_, process)) {
    fault.process = process.process;
    fault.summed_weight = fault.weight;
    const auto [found, is_new] = faults_.try_emplace(
        {fault.kind, code_of(fault), {fault.objects.begin(), fault.objects.end()}}, fault);
    if (is_new) continue;
    Fault& kept = found->second;
    fault.processes = ++kept.processes;
    fault.summed_weight = kept.summed_weight += fault.weight;
    fault.stall_ns = kept.stall_ns += fault.stall_ns;
    if (std::pair(fault.process_stall_ns, kept.process) >
        std::pair(kept.process_stall_ns, fault.process))
      kept = std::move(fault);
  }
}

std::vector<Fault> FaultList::take() {
  std::vector<Fault> faults;
  const TimeReport time = memory_.time.value_or(TimeReport{});
  for (auto& [key, fault] : faults_) {
    fault.is_from_memory = fault.level + 1 == memory_.caches.size();
    if (!is_worth_curing(fault, time)) continue;
    fault.code_ns = code_ns_of(fault, memory_);
    for (const size_t object : fault.objects)
      fault.elsewhere_ns += objects_[object].caused.cost.at(
          fault.kind == FindingKind::kTlbReach ? Metric("fault_stall_ns") : Metric("stall_ns"));
    if (fault.kind != FindingKind::kTlbReach)
      fault.elsewhere_ns -= std::min(fault.elsewhere_ns, fault.stall_ns);
    fault.gain = gain_of(fault, time);
    faults.push_back(std::move(fault));
  }
  std::ranges::stable_sort(faults, std::greater<>(), &Fault::stall_ns);
  return faults;
}

}  // namespace footfall
