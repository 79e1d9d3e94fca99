#include "memory/findings/code_times.h"

#include <cmath>

namespace footfall {

uint64_t usual_code_ns(const MachineCosts& costs, uint64_t work) {
  constexpr double kUsualCyclesForWork = 0.35;
  return std::llround(kUsualCyclesForWork * costs.cycle_ns * static_cast<double>(work));
}

CodeTimes code_times(const MachineCosts& costs, const CallTree& tree, const CountTable& paths,
                     const FunctionSpeeds& speeds) {
  // The usual speed weighs as much as this much sampled work.
  constexpr uint64_t kAssumedWork = 100;
  std::map<FunctionId, uint64_t> works;
  for (PathId path = 0; path < tree.nodes.size(); ++path) {
    works[tree.nodes[path].function] +=
        paths.at(path, "instructions") + paths.at(path, "reads") + paths.at(path, "writes");
  }
  CodeTimes times;
  for (const auto& [function, work] : works) {
    CodeSpeed speed{kAssumedWork, usual_code_ns(costs, 1000 * kAssumedWork)};
    if (const auto found = speeds.find(function); found != speeds.end()) speed.add(found->second);
    if (work > 0) times[function] = std::llround(speed.ns_for(work));
  }
  return times;
}

}  // namespace footfall
