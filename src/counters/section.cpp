#include "counters/section.h"
#include "counters/derived.h"
#include "counters/text.h"
#include "output/json_tree.h"

namespace footfall {

namespace {

Json spread_json(const Spread& spread) {
  return {{"min", spread.min},
          {"median", spread.median},
          {"max", spread.max},
          {"stddev", spread.deviation}};
}

Json count_json(const Count& count) {
  Json out = {{"value", count.is_available() ? Json(count.value) : Json()},
              {"status", name_of(count.status)}};
  if (!count.note.empty()) out[count.is_available() ? "note" : "reason"] = count.note;
  if (count.is_user_only) out["user_only"] = true;
  if (count.spread) out["spread"] = spread_json(*count.spread);
  return out;
}

void add_counts(Json& out, const Counts& counts) {
  if (counts.elapsed_ns) {
    out["elapsed_ns"] = counts.elapsed_ns->value;
    if (counts.elapsed_ns->spread) out["elapsed_spread"] = spread_json(*counts.elapsed_ns->spread);
  }
  out["counters"] = Json::object();
  for (const Count& count : counts.events) out["counters"][count.name] = count_json(count);
  for (const Derived& figure : derive(counts)) out["derived"][figure.key] = figure.value;
}

void add_regions(const Report& report, const JsonStyle& style, Json& root) {
  root["regions"] = list(
      report.get<std::vector<RegionReport>>(),
      [](const RegionReport& region) {
        Json row = {{"name", region.name}, {"calls", region.calls}};
        if (region.footprint_lines) row["footprint_lines"] = *region.footprint_lines;
        if (region.stall_ns) row["stall_ns"] = *region.stall_ns;
        add_counts(row, region.counts);
        return row;
      },
      style.top);
}

}  // namespace

const Section kCounterSection{.title = "Counters",
                              .is_in = has_result<CounterReport>,
                              .text =
                                  [](const Report& report, const TextStyle& style) {
                                    return counter_text(report.get<CounterReport>(),
                                                        report.get<std::vector<RegionReport>>(),
                                                        style);
                                  },
                              .add_json =
                                  [](const Report& report, const JsonStyle& /*style*/, Json& root) {
                                    root["runs"] = report.get<CounterReport>().runs;
                                    add_counts(root, report.get<CounterReport>().whole);
                                  }};

const Section kRegionSection{
    .title = "", .is_in = has_result<std::vector<RegionReport>>, .add_json = add_regions};

}  // namespace footfall
