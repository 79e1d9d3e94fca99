#include "memory/findings/contention_stalls.h"

#include <algorithm>
#include <cmath>

#include "memory/time/shares.h"

namespace footfall {

namespace {

void add_stall(CountTable& table, size_t row, uint64_t ns) {
  CountRow counts;
  counts.merge("stall_ns", 0, ns);
  table.merge(row, counts);
}

// The names of a path's functions, which order paths alike in every catalog.
std::vector<std::array<std::string_view, 3>> names_along(const Catalog& catalog,
                                                         const CallTree& tree, PathId path) {
  std::vector<std::array<std::string_view, 3>> names;
  for (; path != 0; path = tree.nodes[path].parent) {
    const Function& function = catalog.function(tree.nodes[path].function);
    names.push_back({function.name, function.module, function.file});
  }
  return names;
}

// A function's stall is shared among its paths by their writes.
void add_to_paths(const std::map<FunctionId, uint64_t>& stalls, const Catalog& catalog,
                  const CallTree& tree, CountTable& paths) {
  std::map<FunctionId, std::vector<PathId>> by_function;
  for (PathId path = 0; path < tree.nodes.size() && !stalls.empty(); ++path) {
    if (stalls.contains(tree.nodes[path].function) && paths.at(path, "writes") > 0)
      by_function[tree.nodes[path].function].push_back(path);
  }
  for (const auto& [function, stall] : stalls) {
    std::vector<PathId>& own = by_function[function];
    if (own.empty()) own.push_back(0);
    std::ranges::sort(own, [&](PathId a, PathId b) {
      const uint64_t left = paths.at(a, "writes");
      const uint64_t right = paths.at(b, "writes");
      return left != right ? left > right
                           : names_along(catalog, tree, a) < names_along(catalog, tree, b);
    });
    std::vector<uint64_t> weights;
    weights.reserve(own.size());
    for (const PathId path : own) weights.push_back(1 + paths.at(path, "writes"));
    const std::vector<uint64_t> parts = divide_among(stall, weights);
    for (size_t i = 0; i < own.size(); ++i) add_stall(paths, own[i], parts[i]);
  }
}

}  // namespace

void judge_between_processes(std::span<const ImageInfo> images,
                             std::span<ProcessCounts> processes) {
  // The result must not depend on the order in which the processes were analysed.
  std::ranges::sort(processes, {}, [&](const ProcessCounts& process) {
    return std::pair(images[process.image].place(), process.image);
  });
  std::vector<const SharedMemoryUses*> uses;
  uses.reserve(processes.size());
  for (const ProcessCounts& process : processes) uses.push_back(&process.shared_memory);
  const std::vector<std::vector<Contention>> between = judge_shared_memory(uses);
  for (size_t i = 0; i < processes.size(); ++i)
    std::ranges::copy(between[i], std::back_inserter(processes[i].contentions));
}

// A core that writes often keeps a line for many writes. One that writes seldom fetches it for
// each. So a write costs about as much as the time between two, within those bounds.
void add_contention_stalls(const MachineCosts& costs, const Catalog& catalog,
                           const Context& context, const CodeTimes& code,
                           std::span<ProcessCounts> processes, CountTable& sites,
                           CountTable& paths) {
  std::map<FunctionId, uint64_t> stalls;
  for (ProcessCounts& process : processes) {
    for (Contention& contention : process.contentions) {
      const Site& site = catalog.site(contention.site);
      const FunctionId function = site.place.function;
      const auto facts = context.code.instructions.find({site.instruction_address, function});
      const bool is_atomic = facts != context.code.instructions.end() && facts->second.is_atomic;
      const auto own = code.find(function);
      const double between =
          static_cast<double>(own != code.end() ? own->second : 0) /
          static_cast<double>(std::max<uint64_t>(sites.at(contention.site, "writes"), 1));
      const double each = std::max(is_atomic ? costs.contended_atomic_ns : costs.contended_write_ns,
                                   std::min(between, costs.transfer_ns));
      contention.stall_ns = std::llround(each * static_cast<double>(contention.writes));
      // Plain writes to the same bytes are in some order that footfall has not seen.
      const uint64_t all =
          contention.stall_ns +
          (is_atomic ? std::llround(each * static_cast<double>(contention.truly_shared_writes))
                     : 0);
      add_stall(sites, contention.site, all);
      if (all > 0) stalls[function] += all;
    }
    std::erase_if(process.contentions, [](const Contention& one) { return one.writes == 0; });
  }
  add_to_paths(stalls, catalog, context.calls, paths);
}

}  // namespace footfall
