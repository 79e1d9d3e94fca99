#include "memory/findings/own_callers.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "model/runtime_code.h"

namespace footfall {

UserCallerFinder::UserCallerFinder(const Catalog& catalog, const CallTree& tree,
                                   const CountTable& paths)
    : catalog_(catalog), tree_(tree), paths_(paths), innermost_(tree.nodes.size()) {
  std::vector<std::optional<bool>> is_own(catalog.function_count());
  for (PathId path = 1; path < tree.nodes.size(); ++path) {
    const CallTree::Node& node = tree.nodes[path];
    std::optional<bool>& known = is_own[static_cast<size_t>(node.function)];
    if (!known) {
      const Function& function = catalog.function(node.function);
      known = !is_runtime_library(function.module) && !is_system_header(function.file);
    }
    innermost_[path] = *known ? node.function : innermost_[node.parent];
  }
}

std::optional<UserCallerFinder::Caller> UserCallerFinder::of(const CodePlace& place, size_t level,
                                                             uint64_t misses) const {
  if (!is_runtime_library(place.module) && !is_system_header(place.file)) return std::nullopt;
  std::map<std::string_view, uint64_t> by_caller;
  uint64_t all = 0;
  for (PathId path = 1; path < tree_.nodes.size(); ++path) {
    const Function& function = catalog_.function(tree_.nodes[path].function);
    if (function.name != place.function || function.module != place.module) continue;
    const uint64_t own = paths_.at(path, "misses", level);
    by_caller[catalog_.function(innermost_[path]).name] += own;
    all += own;
  }
  for (const auto& [name, own] : by_caller) {
    const uint64_t elsewhere = std::max(all, misses) - own;
    if (!name.empty() && name != place.function && elsewhere * 2 < misses)
      return Caller{std::string(name), elsewhere * 100 <= misses};
  }
  return std::nullopt;
}

}  // namespace footfall
