#include "memory/report/source_lines.h"

#include <map>

namespace footfall {

namespace {

struct LineSums {
  CountRow cost;
  std::map<std::string_view, CountRow> functions;
  std::map<std::pair<std::string_view, bool>, CountRow> library;
};

}  // namespace

std::vector<SourceLineReport> source_line_rows(const Catalog& catalog, const CodeCounts& counts,
                                               bool is_by_users_line) {
  std::map<SourceLineId, LineSums> lines;
  for (const auto& [key, cost] : counts) {
    const auto [own, caller, inlined] = key;
    const bool is_inlined = !is_by_users_line || caller == Place{};
    const Place place = is_inlined ? own : caller;
    const FunctionId library = !is_by_users_line ? FunctionId{}
                               : is_inlined      ? inlined
                                                 : own.function;
    LineSums& sums = lines[place.line];
    sums.cost.merge(cost);
    sums.functions[catalog.function(place.function).name].merge(cost);
    if (library != FunctionId{})
      sums.library[{catalog.function(library).name, is_inlined}].merge(cost);
  }

  std::vector<SourceLineReport> rows;
  for (auto& [id, sums] : lines) {
    const SourceLine& line = catalog.source_line(id);
    const auto busiest = std::ranges::max_element(
        sums.functions, {}, [](const auto& entry) { return entry.second.accesses(); });
    SourceLineReport& row = rows.emplace_back(
        SourceLineReport{line.file, line.line, std::string(line.file.empty() ? "" : busiest->first),
                         std::move(sums.cost)});
    for (auto& [function, cost] : sums.library)
      row.library.push_back({std::string(function.first), function.second, std::move(cost)});
    sort_by_cost(row.library, &SourceLineReport::LibraryPart::cost,
                 [](const auto& part) { return std::tie(part.function, part.is_inlined); });
    if (line.file.empty() || sums.functions.size() < 2) continue;
    for (auto& [function, cost] : sums.functions)
      row.functions.push_back({std::string(function), std::move(cost)});
    sort_by_cost(row.functions, &SourceLineReport::FunctionPart::cost,
                 &SourceLineReport::FunctionPart::function);
  }
  sort_by_cost(rows, &SourceLineReport::cost,
               [](const auto& row) { return std::tie(row.file, row.line); });
  return rows;
}

}  // namespace footfall
