#include "branches/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

using FlowCells = std::vector<std::string>;

template <class Row, class ToCells>
std::string flow_table(FlowCells heading, const std::vector<Row>& all, size_t usual,
                       const TextStyle& style, ToCells cells_of) {
  std::vector<FlowCells> rows = {std::move(heading)};
  const size_t shown = std::min(all.size(), style.top.value_or(usual));
  for (size_t i = 0; i < shown; ++i) rows.push_back(cells_of(all[i]));
  if (shown < all.size()) rows.push_back({"and " + with_commas(all.size() - shown) + " more"});
  return all.empty() ? "" : "\n" + table(rows, style, 24);
}

std::string describe_flow_place(const FlowPlace& place) {
  if (!place.line.file.empty())
    return fmt::format("{}:{} {}", base_name(place.line.file), place.line.line,
                       brief_name(place.function));
  if (place.function.empty()) return fmt::format("{:#x}", place.address);
  return brief_name(place.function) + (place.offset ? "+" + std::to_string(*place.offset)
                                                    : fmt::format(" at {:#x}", place.address));
}

FlowCells function_cells(const FunctionFlow& row) {
  return {brief_name(shown_name(row.function)), with_commas(row.calls),
          with_commas(row.instructions), with_commas(row.total_instructions)};
}

FlowCells loop_cells(const LoopFlow& row) {
  const uint64_t entries = std::max<uint64_t>(row.entries, 1);
  return {describe_flow_place(row.head), with_commas(row.entries),
          row.trips % entries == 0 ? with_commas(row.trips / entries)
                                   : fmt::format("{:.1f}", static_cast<double>(row.trips) /
                                                               static_cast<double>(entries)),
          with_commas(row.instructions)};
}

FlowCells branch_cells(const BranchFlow& row) {
  return {describe_flow_place(row.place), with_commas(row.executions),
          row.is_indirect ? "indirect" : percent(row.taken, row.executions),
          with_commas(row.mispredictions)};
}

}  // namespace

std::string branch_text(const BranchReport& branches, const TextStyle& style) {
  std::string out = wrap(
      fmt::format(
          "{}, {}, {}; {}{}", counted(branches.instructions, "instruction"),
          counted(branches.calls, "call"),
          with_commas(branches.conditional_branches) + " conditional branches",
          counted(branches.threads.size(), "thread"),
          branches.errors > 0 ? "; the flow is lost in " + counted(branches.errors, "place") : ""),
      style.width);
  std::vector<std::string> packets;
  for (const auto& [name, count] : branches.packets) {
    if (count > 0 && name != "PAD") packets.push_back(with_commas(count) + " " + name);
  }
  if (!packets.empty())
    out += wrap(fmt::format("Intel PT packets: {}", fmt::join(packets, ", ")), style.width);
  return out +
         flow_table({"Functions", "Calls", "Instructions", "With callees"}, branches.functions, 8,
                    style, function_cells) +
         flow_table({"Hot loops", "Entered", "Trips each (+-1)", "Instructions"}, branches.loops, 4,
                    style, loop_cells) +
         flow_table({"Least predictable (modelled)", "Runs", "Taken", "Mispredicted"},
                    branches.branches, 4, style, branch_cells);
}

}  // namespace footfall
