// Helpers with which the sections build the JSON report and the HTML page's data.
#pragma once

#include <nlohmann/json.hpp>

#include "model/catalog.h"
#include "output/section.h"

namespace footfall {

constexpr int kSchema = 1;

template <class Rows, class ToJson>
Json list(const Rows& rows, ToJson to_json, std::optional<size_t> top = {}) {
  Json array = Json::array();
  for (const auto& row : rows) {
    if (array.size() == top) break;
    array.push_back(to_json(row));
  }
  return array;
}

// The row for what could not be attributed has a name that no symbol or path can have.
inline std::string or_unknown(const std::string& name) { return name.empty() ? "[unknown]" : name; }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

// Pretty-prints one line for each table row, and for each key of the top two levels.
std::string pretty_print(const Json& root);

}  // namespace footfall
