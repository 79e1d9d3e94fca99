#include "profile/page_data.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "output/json_tree.h"
#include "output/page_flame.h"
#include "output/page_limits.h"
#include "profile/labels.h"
#include "profile/report.h"

namespace footfall {

namespace {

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

void add_whole_run(const ProfileReport& profile, Json& out) {
  std::set<uint32_t> pids;
  std::set<uint64_t> tids;
  for (const ProfileThread& row : profile.threads) {
    if (row.self.samples == 0) continue;
    pids.insert(row.thread.pid);
    tids.insert(row.thread.tid);
  }
  out["samples"] = profile.whole.samples;  // of the event that is shown
  out["process_count"] = pids.size();
  out["thread_count"] = tids.size();
  for (const Derived& ratio : ratios_of(profile.whole, profile.event))
    out["derived"][ratio.key] = ratio.value;
}

// An address tells something only where its code has no name.
Json unnamed_addresses_json(const ProfileReport& profile) {
  Json rows = Json::array();
  for (const ProfileAddress& row : profile.addresses) {
    if (!profile.functions[row.function].function.name.empty() || row.self == 0) continue;
    const std::string place =
        row.binary != 0
            ? fmt::format("{}+{:#x}", base_name(profile.binaries[row.binary].path), row.offset)
        : row.address != 0 ? fmt::format("{:#x}", row.address)
                           : "[no stack]";
    rows.push_back({{"address", place}, {"self", row.self}});
  }
  return rows;
}

// The JSON report counts a row's samples at each level, but the main level is chosen by latency.
template <class Row>
void add_main_levels(const std::vector<Row>& all, Json& rows) {
  for (size_t i = 0; i < all.size(); ++i) {
    const auto levels = all[i].self.accesses.costliest_levels();
    if (!levels.empty()) rows[i]["main_level"] = levels[0].first;
  }
}

}  // namespace

void adapt_profile_for_page(const Report& report, Json& root) {
  const auto& profile = report.get<ProfileReport>();
  Json& out = root["profile"];
  add_whole_run(profile, out);
  out["addresses"] = unnamed_addresses_json(profile);
  if (!profile.data.empty()) {
    add_main_levels(profile.data, out["data"]);
    add_main_levels(profile.functions, out["functions"]);
    add_main_levels(profile.lines, out["lines"]);
  }
  for (size_t i = 0; i < profile.annotated.size(); ++i) {
    withhold_unproved_source(profile.annotated[i], out["annotated"][i]);
    out["annotated"][i]["self"] = profile.functions[profile.annotated[i].function].self.weight;
  }
}

Json profile_page_attachment(const Report& report, const PageLimits& limits) {
  const auto& profile = report.get<ProfileReport>();
  FlameTree tree{{profile.whole.weight}};
  for (const ProfilePath& path : profile.paths) {
    const Function& function =
        path.is_inlined ? profile.inlined[path.row].function : profile.functions[path.row].function;
    tree.paths.push_back({path.depth, &function, path.is_inlined, {path.total}});
  }
  return {{"profile", {{"flame", flame_json(tree, limits.paths())}}}};
}

}  // namespace footfall
