#include <fmt/format.h>

#include "base/text.h"
#include "branches/section.h"
#include "branches/text.h"
#include "output/json_tree.h"

namespace footfall {

namespace {

Json flow_place_json(const FlowPlace& place) {
  return {{"function", or_unknown(place.function)},
          {"offset", place.offset ? Json(*place.offset) : Json()},
          {"address", fmt::format("{:#x}", place.address)},
          {"file", place.line.file},
          {"line", place.line.line}};
}

Json branches_json(const BranchReport& branches, std::optional<size_t> top) {
  Json out = {{"instructions", branches.instructions},
              {"calls", branches.calls},
              {"tail_calls", branches.tail_calls},
              {"conditional_branches", branches.conditional_branches},
              {"modelled_mispredictions", branches.mispredictions},
              {"errors", branches.errors}};
  for (const auto& [name, count] : branches.packets) out["packets"][name] = count;
  out["functions"] = list(
      branches.functions,
      [](const FunctionFlow& row) {
        return Json{{"name", or_unknown(row.function.name)},
                    {"module", row.function.module},
                    {"file", row.function.file},
                    {"calls", row.calls},
                    {"tail_calls", row.tail_calls},
                    {"instructions", row.instructions},
                    {"total_instructions", row.total_instructions}};
      },
      top);
  out["loops"] = list(
      branches.loops,
      [](const LoopFlow& row) {
        Json json = flow_place_json(row.head);
        json.update({{"depth", row.depth},
                     {"entries", row.entries},
                     {"passes", row.passes},
                     {"trips", row.trips},
                     {"instructions", row.instructions}});
        return json;
      },
      top);
  out["unpredictable"] = list(
      branches.branches,
      [](const BranchFlow& row) {
        Json json = flow_place_json(row.place);
        json.update({{"is_indirect", row.is_indirect},
                     {"executions", row.executions},
                     {"taken", row.taken},
                     {"modelled_mispredictions", row.mispredictions}});
        return json;
      },
      top);
  out["threads"] = list(
      branches.threads,
      [](const ThreadFlow& row) {
        return Json{{"pid", row.pid},
                    {"tid", row.tid < kThreadOfCpu ? Json(row.tid) : Json()},
                    {"name", row.name},
                    {"instructions", row.instructions}};
      },
      top);
  return out;
}

std::vector<std::string> branch_notes(const Report& report) {
  const auto& branches = report.get<BranchReport>();
  std::vector<std::string> notes;
  for (const FunctionFlow& row : branches.functions) {
    if (row.function.name.empty() && row.instructions > branches.instructions / 100 &&
        row.calls > 10) {
      notes.push_back(printable(shown_name(row.function)) +
                      " stands for all of that file's code without symbols or unwinding tables. It "
                      "is treated as one function, so a tail call there may look like a loop.");
    }
  }
  return notes;
}

}  // namespace

const Section kBranchSection{
    .title = "Branch trace",
    .is_in = has_result<BranchReport>,
    .text = [](const Report& report,
               const TextStyle& style) { return branch_text(report.get<BranchReport>(), style); },
    .add_json =
        [](const Report& report, const JsonStyle& style, Json& root) {
          root["branches"] = branches_json(report.get<BranchReport>(), style.top);
        },
    .notes = branch_notes};

}  // namespace footfall
