#include "output/json_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "output/text_layout.h"
#include "report/ranks.h"
#include "report/sections.h"

namespace footfall {

namespace {

std::string ranks_text(const Report& report, const TextStyle& style) {
  const auto& ranks = report.get<RankReport>();
  std::vector<std::vector<std::string>> rows = {{"Spread of " + counted(ranks.rows.size(), "rank"),
                                                 "Total", "Least", "Median", "Most", "In rank",
                                                 "Most/mean"}};
  for (const RankSpread& spread : ranks.spread) {
    const auto shown = [&](uint64_t value) {
      return spread.name.find("-clock") != std::string::npos ? duration(static_cast<double>(value))
                                                             : short_count(value);
    };
    std::string name = spread.name;
    std::ranges::replace(name, '_', ' ');
    rows.push_back(
        {name, shown(spread.total), shown(spread.min), shown(std::llround(spread.median)),
         shown(spread.max), spread.max > spread.min ? std::to_string(spread.max_rank) : "all",
         spread.total > 0 ? fmt::format("{:.2f}", static_cast<double>(spread.max) / spread.mean)
                          : "-"});
  }
  return table(rows, style, 16);
}

void add_ranks_json(const Report& report, const JsonStyle& /*style*/, Json& root) {
  const auto& ranks = report.get<RankReport>();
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
                {"exit_status", or_null(row.exit_status)},
                {"counts", std::move(counts)}};
  };
  root["ranks"] = {{"spread", list(ranks.spread, spread_json)},
                   {"per_rank", list(ranks.rows, row_json)}};
}

}  // namespace

const Section kRankSection{
    .title = "", .is_in = has_result<RankReport>, .text = ranks_text, .add_json = add_ranks_json};

}  // namespace footfall
