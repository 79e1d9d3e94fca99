#include "output/json_tree.h"

#include <algorithm>

#include "base/text.h"
#include "output/json_writer.h"

namespace footfall {

namespace {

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

void shorten(Json& array, size_t most) {
  if (array.size() > most) array.erase(array.begin() + static_cast<ptrdiff_t>(most), array.end());
}

Json flame_json(const std::vector<FlamePath>& all, const std::vector<uint64_t>& totals,
                size_t most) {
  std::vector<double> shares;
  for (const FlamePath& path : all) {
    double& share = shares.emplace_back();
    for (size_t i = 0; i < totals.size(); ++i)
      share = std::max(share,
                       static_cast<double>(path.values[i]) / (static_cast<double>(totals[i]) + 1));
  }
  std::vector<double> sorted = shares;
  std::ranges::sort(sorted, std::greater<>());
  const double too_light = sorted.size() > most ? sorted[most] : -1;

  Json functions = Json::array();
  Json paths = Json::array();
  std::map<std::tuple<std::string_view, std::string_view, bool>, size_t> numbers;
  for (size_t i = 0; i < shares.size(); ++i) {
    if (shares[i] <= too_light) continue;
    const Function& function = *all[i].function;
    const auto [found, is_new] =
        numbers.try_emplace({function.name, function.module, all[i].is_inlined}, numbers.size());
    if (is_new) {
      functions.push_back(
          {{"name", or_unknown(function.name) + (all[i].is_inlined ? " (inlined)" : "")},
           {"module", base_name(function.module)}});
    }
    paths.push_back(
        {{"depth", all[i].depth}, {"function", found->second}, {"values", all[i].values}});
  }
  return {{"functions", std::move(functions)}, {"paths", std::move(paths)}};
}

std::string pretty_print(const Json& root) {
  std::string out;
  print(root, 0, out);
  return out + "\n";
}

}  // namespace footfall
