// The JSON report as a tree, for the files of this folder that print it or build on it.
#pragma once

#include <nlohmann/json.hpp>

#include "render/report.h"

namespace footfall {

using Json = nlohmann::ordered_json;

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

Json with_cost(Json object, const Cost& cost, const MemoryReport& memory);
Json curve_json(const std::vector<CurvePoint>& curve);

// Without `with_series`, threads have no working sets.
Json report_json(const Report& report, std::optional<size_t> top, bool with_series);

Json memory_json(const MemoryReport& memory, const std::optional<RankReport>& ranks,
                 std::optional<size_t> top, bool with_series);
Json estimate_json(const EstimateReport& estimate);
// Adds to the tree of `memory`.
void add_explanation(Json& out, const MemoryReport& memory, const Explanation& explanation,
                     std::optional<size_t> top);

Json profile_json(const ProfileReport& profile, std::optional<size_t> top);

Json timeline_json(const TimelineReport& timeline, std::optional<size_t> top);
// Its slices for the page, in at most 3 MB.
Json lanes_json(const TimelineReport& timeline);

Json branches_json(const BranchReport& branches, std::optional<size_t> top);

void add_counters(Json& root, const Report& report, std::optional<size_t> top);

// A table gets a line for each row, and so does an object down to the second level.
std::string printed(const Json& root);

}  // namespace footfall
