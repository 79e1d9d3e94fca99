#include "profile/data_json.h"

#include <fmt/format.h>

#include <array>

#include "profile/labels.h"

namespace footfall {

namespace {

Json data_row_json(const ProfileData& row, const ProfileReport& profile,
                   std::optional<size_t> top) {
  using enum DataObject::Kind;
  constexpr std::array kKindNames = {"none",   "variable",  "section", "file",
                                     "shared", "anonymous", "page",    "kernel"};
  const DataObject& object = row.object;
  const bool has_address = object.kind != kFile && object.kind != kShared && object.address != 0;
  Json json =
      with_accesses({{"name", name_of_data(object)},
                     {"kind", kKindNames.at(static_cast<size_t>(object.kind))},
                     {"module", object.module},
                     {"pid", object.pid != 0 ? Json(object.pid) : Json()},
                     {"address", has_address ? Json(fmt::format("{:#x}", object.address)) : Json()},
                     {"bytes", object.bytes != 0 ? Json(object.bytes) : Json()},
                     {"samples", row.self.samples},
                     {"self", row.self.weight}},
                    row.self.accesses);
  json["functions"] = list(
      row.users,
      [&](const ProfileData::User& user) {
        const Function& function = profile.functions[user.function].function;
        return Json{{"name", or_unknown(function.name)},
                    {"module", function.module},
                    {"samples", user.sum.samples},
                    {"latency", user.sum.latency}};
      },
      top);
  return json;
}

Json with_contention(Json row, const SharingSums& sums) {
  row["hitm"] = sums.hitm;
  row["latency"] = sums.latency;
  row["stores"] = sums.stores;
  row["threads"] = sums.tids.size();
  return row;
}

Json cache_line_json(const ContendedLine& line) {
  Json json = with_contention({{"address", fmt::format("{:#x}", line.address)},
                               {"pid", line.pid != 0 ? Json(line.pid) : Json()}},
                              line.sums);
  json["accesses"] = list(line.accesses, [](const ContendedLine::Access& access) {
    return with_contention({{"offset", access.offset},
                            {"object", name_of_data(access.object)},
                            {"object_offset", access.object_offset},
                            {"function", or_unknown(access.function.name)},
                            {"file", or_unknown(access.line.file)},
                            {"line", access.line.line}},
                           access.sums);
  });
  return json;
}

}  // namespace

Json with_accesses(Json row, const AccessSums& sums) {
  row["latency"] = sums.all.latency;
  row["with_latency"] = sums.all.with_latency;
  row["levels"] = Json::object();
  for (const auto& [name, sum] : sums.levels) row["levels"][name] = sum.samples;
  row["loads"] = sums.loads;
  row["stores"] = sums.stores;
  row["hitm"] = sums.hitm;
  row["locked"] = sums.locked;
  row["tlb_misses"] = sums.tlb_misses;
  return row;
}

void add_data_json(const ProfileReport& profile, std::optional<size_t> top, Json& out) {
  if (!profile.data.empty()) {
    const AccessSums& whole = profile.whole.accesses;
    out["accesses"] = with_accesses({{"samples", whole.all.samples}}, whole);
    out["levels"] = list(whole.costliest_levels(), [](const auto& level) {
      return Json{{"name", level.first},
                  {"samples", level.second.samples},
                  {"latency", level.second.latency},
                  {"with_latency", level.second.with_latency}};
    });
    out["data"] = list(
        profile.data, [&](const ProfileData& row) { return data_row_json(row, profile, top); },
        top);
  }
  if (!profile.cache_lines.empty())
    out["cache_lines"] = list(profile.cache_lines, cache_line_json, top);
}

}  // namespace footfall
