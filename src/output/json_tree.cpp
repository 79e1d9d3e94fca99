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

std::string pretty_print(const Json& root) {
  std::string out;
  print(root, 0, out);
  return out + "\n";
}

}  // namespace footfall
