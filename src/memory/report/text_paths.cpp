#include "memory/report/text_paths.h"

#include <fmt/format.h>

#include <numeric>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

std::string call_paths_text(const std::vector<CallPath>& paths, const TextStyle& style) {
  constexpr size_t kPathsShown = 3;
  constexpr size_t kRoomBesideAPath = 16;
  struct Row {
    uint64_t stall_ns;
    size_t parent;
  };
  std::vector<Row> own;
  std::vector<size_t> open;
  for (const CallPath& path : paths) {
    open.resize(path.depth);
    own.push_back({path.inclusive.at("stall_ns"), open.empty() ? SIZE_MAX : open.back()});
    if (!open.empty()) own[open.back()].stall_ns -= own.back().stall_ns;
    open.push_back(own.size() - 1);
  }
  std::vector<size_t> order(own.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](size_t i) { return own[i].stall_ns; });
  order.resize(std::min(order.size(), style.top.value_or(kPathsShown)));
  const auto name_at = [&](size_t i) {
    const Function& function = paths[i].function;
    return function.name.empty()
               ? fmt::format("[{}]",
                             function.module.empty() ? "unknown" : base_name(function.module))
               : brief_name(function.name);
  };
  std::vector<std::vector<std::string>> rows = {{"Call paths that stall most", "Stall"}};
  for (const size_t last : order) {
    std::string names = name_at(last);
    for (size_t i = last; paths[i].function.name != "main" && (i = own[i].parent) != SIZE_MAX;) {
      if (names.size() + name_at(i).size() + kRoomBesideAPath > style.width) break;
      names += " < " + name_at(i);
    }
    rows.push_back({std::move(names), short_time(own[last].stall_ns)});
  }
  return order.empty() ? "" : "\n" + table(rows, style);
}

}  // namespace footfall
