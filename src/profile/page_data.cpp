#include "profile/page_data.h"

#include <set>

#include "output/json_tree.h"
#include "profile/report.h"

namespace footfall {

namespace {

Json profile_flame_json(const ProfileReport& profile, size_t most) {
  std::vector<FlamePath> paths;
  for (const ProfilePath& path : profile.paths) {
    paths.push_back({path.depth,
                     path.is_inlined ? &profile.inlined[path.row].function
                                     : &profile.functions[path.row].function,
                     path.is_inlined,
                     {path.total}});
  }
  return flame_json(paths, {profile.whole.weight}, most);
}

void withhold_unproved_source(const AnnotatedFunction& function, Json& json) {
  std::set<std::string> withheld;
  for (Json& instruction : json["instructions"]) {
    const std::string file = instruction["file"];
    if (!function.unverified_files.contains(file)) continue;
    instruction["source"] = "";
    withheld.insert(file);
  }
  json["withheld_files"] = withheld;
}

}  // namespace

void adapt_profile_for_page(const Report& report, const PageLimits& limits, Json& root) {
  Json& profile = root["profile"];
  for (Json& function : profile["functions"]) {
    for (const char* key : {"callers", "callees"}) shorten(function[key], limits.nested_rows());
  }
  for (size_t i = 0; Json & function : profile["annotated"]) {
    withhold_unproved_source(report.get<ProfileReport>().annotated[i++], function);
    shorten(function["instructions"], limits.paths());
  }
  for (const char* key : {"annotated", "events"}) shorten(profile[key], limits.rows);
  profile["flame"] = profile_flame_json(report.get<ProfileReport>(), limits.paths());
}

}  // namespace footfall
