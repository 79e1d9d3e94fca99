#include "render/rank_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "render/text_layout.h"

namespace footfall {

std::string ranks_section(const RankReport& ranks, const TextStyle& style) {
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

}  // namespace footfall
