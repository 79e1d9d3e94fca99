#include "analysis/memory/process_sums.h"
#include "render/json_tree.h"
#include "render/json_writer.h"

namespace footfall {

namespace {

Json ranks_json(const RankReport& ranks) {
  const auto spread_json = [](const RankSpread& spread) {
    return Json{{"name", spread.name},         {"total", spread.total},      {"min", spread.min},
                {"median", spread.median},     {"mean", spread.mean},        {"max", spread.max},
                {"min_rank", spread.min_rank}, {"max_rank", spread.max_rank}};
  };
  const auto row_json = [&](const RankRow& row) {
    Json counts = Json::object();
    for (const RankSpread& spread : ranks.spread) counts[spread.name] = row.count(spread.name);
    return Json{{"rank", row.rank},
                {"file", row.file},
                {"exit_status", row.exit_status ? Json(*row.exit_status) : Json()},
                {"counts", std::move(counts)}};
  };
  return {{"spread", list(ranks.spread, spread_json)}, {"per_rank", list(ranks.rows, row_json)}};
}

bool is_table(const Json& value) {
  return value.is_array() && !value.empty() && value[0].is_object();
}

void print(const Json& value, size_t depth, std::string& out) {
  const auto compact = [](const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const bool is_object = value.is_object() && !value.empty();
  if (!is_table(value) && !(is_object && (depth < 2 || std::ranges::any_of(value, is_table)))) {
    out += compact(value);
    return;
  }
  out += is_object ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    out += item == value.begin() ? "\n" : ",\n";
    out.append(2 * depth + 2, ' ');
    if (is_object) out += compact(item.key()) + ": ";
    print(*item, depth + 1, out);
  }
  out += '\n';
  out.append(2 * depth, ' ');
  out += is_object ? '}' : ']';
}

}  // namespace

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json report_json(const Report& report, std::optional<size_t> top, bool with_series) {
  Json root = {{"schema", kSchema},
               {"metadata", Json::parse(to_json(report.metadata))},
               {"losses", list(report.losses, [](const Loss& loss) {
                  return Json{{"kind", loss.kind}, {"count", loss.count}, {"detail", loss.detail}};
                })}};
  add_counters(root, report, top);
  if (report.profile) root["profile"] = profile_json(*report.profile, top);
  if (report.timeline) root["timeline"] = timeline_json(*report.timeline, top);
  if (report.branches) root["branches"] = branches_json(*report.branches, top);
  for (const ExportAdvice& table : report.export_advice)
    root["xctrace_tables"].push_back(
        {{"schema", table.schema}, {"has_samples", table.has_samples}, {"command", table.command}});
  if (report.ranks) root["ranks"] = ranks_json(*report.ranks);
  if (report.estimate) root["memory"] = estimate_json(*report.estimate);
  if (report.estimate && !notes_of(report).empty()) root["memory"]["notes"] = notes_of(report);
  if (!report.memory) return root;
  Json& memory = root["memory"] = memory_json(*report.memory, report.ranks, top, with_series);
  for (size_t row = 0; const ProcessReport& process : report.memory->processes) {
    const auto found = report.exit_statuses.find({process.image.input, process.image.pid});
    const std::optional<int> status =
        found != report.exit_statuses.end() ? found->second : std::nullopt;
    memory["processes"][row++]["exit_status"] = status ? Json(*status) : Json();
  }
  if (report.explanation) {
    add_explanation(memory, *report.memory, *report.explanation, top);
  } else if (const std::optional<std::string> sums = note_on_sums(*report.memory)) {
    memory["notes"] = Json::array({*sums});
  }
  return root;
}

std::string printed(const Json& root) {
  std::string out;
  print(root, 0, out);
  return out + "\n";
}

std::string render_json(const Report& report, std::optional<size_t> top) {
  return printed(report_json(report, top, true));
}

}  // namespace footfall
