#include "render/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "render/json_tree.h"

extern "C" const char footfall_page_script[];
extern "C" const char footfall_page_style[];

namespace footfall {

namespace {

constexpr size_t kMostDataBytes = 4'000'000;

// How much of each kind the page holds. web/src/data.ts describes what this file gives it.
struct PageLimits {
  size_t rows = 1024;
  size_t text_bytes = 1024;

  size_t threads() const { return std::max<size_t>(rows / 128, 1); }
  size_t lines_of_object() const { return std::max<size_t>(rows / 128, 1); }
  size_t paths() const { return 6 * rows; }
};

// A zoom needs no window that is smaller than a thousandth of a bucket.
Json threads_json(const MemoryReport& memory, size_t most) {
  constexpr size_t kWindowSizes = 17;
  std::vector<const ThreadReport*> threads;
  for (const ThreadReport& thread : memory.threads) {
    if (!thread.working_set.empty()) threads.push_back(&thread);
  }
  std::ranges::stable_sort(threads, std::greater<>(),
                           [](const ThreadReport* thread) { return thread->totals.accesses(); });
  const auto series_json = [](const WorkingSetSeries& series) {
    const WindowSeries& exact = series.exact;
    Json means = Json::array();
    for (size_t i = 0; i < exact.buckets.size(); ++i)
      means.push_back((exact.buckets[i].sum + exact.windows_in(i) / 2) / exact.windows_in(i));
    Json out = {{"window", series.window_accesses},
                {"windows_per_bucket", exact.windows_per_bucket},
                {"mean", std::move(means)}};
    if (exact.windows_per_bucket == 1) return out;
    out["min"] = list(exact.buckets, [](const WindowBucket& bucket) { return bucket.min; });
    out["max"] = list(exact.buckets, [](const WindowBucket& bucket) { return bucket.max; });
    return out;
  };
  return list(
      threads,
      [&](const ThreadReport* thread) {
        const std::span<const WorkingSetSeries> all = thread->working_set;
        return Json{{"pid", thread->pid},
                    {"tid", thread->tid},
                    {"program", base_name(thread->program)},
                    {"accesses", thread->totals.accesses()},
                    {"series", list(all.last(std::min(all.size(), kWindowSizes)), series_json)}};
      },
      most);
}

struct FlamePath {
  size_t depth;
  const Function* function;
  bool is_inlined;
  std::vector<uint64_t> values;
};

// The heaviest paths. A path never outweighs its parent, so they still make a tree.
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

Json flame_json(const ProfileReport& profile, size_t most) {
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

Json flame_json(const Explanation& explanation, size_t most) {
  const auto values_of = [](const Cost& cost) {
    std::vector<uint64_t> values = cost.misses;
    values.push_back(cost.reads + cost.writes);
    return values;
  };
  std::vector<FlamePath> paths;
  for (const CallPath& path : explanation.call_paths)
    paths.push_back({path.depth, &path.function, false, values_of(path.inclusive.cost)});
  return flame_json(paths, values_of(explanation.whole.cost), most);
}

Json heat_map_json(const HeatMap& map) {
  return {{"pid", map.pid},
          {"row_bytes", map.row_bytes},
          {"column_touches", map.column_touches},
          {"rows", list(map.rows, [](const HeatMap::Row& row) {
             return Json{{"address", fmt::format("{:#x}", row.address)},
                         {"object", row.object},
                         {"misses", row.misses}};
           })}};
}

void shorten(Json& array, size_t most) {
  if (array.size() > most) array.erase(array.begin() + static_cast<ptrdiff_t>(most), array.end());
}

// Keeps the end too, which of a path says the most.
void clip_texts(Json& value, size_t most) {
  if (value.is_structured()) {
    for (Json& item : value) clip_texts(item, most);
  } else if (auto* const text = value.get_ptr<std::string*>();
             text != nullptr && text->size() > most) {
    text->replace(most / 2, text->size() - most, "...");
  }
}

void withhold_unproved_source(const AnnotatedFunction& function, Json& json) {
  std::set<std::string> withheld;
  for (Json& instruction : json["instructions"]) {
    const std::string file = instruction["file"];
    if (!function.unproved_files.contains(file)) continue;
    instruction["source"] = "";
    withheld.insert(file);
  }
  json["withheld_files"] = withheld;
}

Json page_data(const Report& report, const std::vector<SourceExcerpt>& sources,
               const PageLimits& limits, size_t rows) {
  Json data = report_json(report, rows, false);
  data["title"] = shell_words(report.metadata.command.empty() || report.inputs.size() > 1
                                  ? report.inputs
                                  : report.metadata.command);
  for (const char* key : {"build", "exits"}) data["metadata"].erase(key);
  Json& environment = data["metadata"]["environment"];
  Json variables = Json::array();
  for (const auto& [name, value] : environment.items()) variables.push_back({name, value});
  environment = std::move(variables);
  shorten(environment, limits.rows);
  shorten(data["metadata"]["command"], 0);
  shorten(data["losses"], limits.rows);
  data["sources"] = list(
      sources,
      [&](const SourceExcerpt& source) {
        return Json{
            {"file", source.file},
            {"why_withheld", source.why_withheld},
            {"lines", list(
                          source.lines, [](const auto& line) { return Json(line); }, limits.rows)}};
      },
      limits.rows / 32);
  if (report.ranks) shorten(data["ranks"]["per_rank"], 8 * limits.rows);
  if (report.estimate) {
    const Json estimate = data["memory"];
    data.erase("memory");
    data["estimated"] = estimate;
    data["estimated"]["caches"] = list(report.estimate->caches, [](const CacheShape& cache) {
      return Json{{"name", cache.name}, {"size_bytes", cache.size_bytes}};
    });
  }
  if (report.memory) {
    Json& memory = data["memory"];
    memory.erase("per_thread");
    memory["processes"] = report.memory->processes.size();
    memory["working_set"] = threads_json(*report.memory, limits.threads());
  }
  if (report.explanation) {
    Json& memory = data["memory"];
    for (Json& object : memory["objects"]) shorten(object["lines"], limits.lines_of_object());
    memory["flame"] = flame_json(*report.explanation, limits.paths());
    memory["heat_map"] = heat_map_json(report.explanation->heat_map);
  }
  if (report.profile) {
    Json& profile = data["profile"];
    for (Json& function : profile["functions"]) {
      for (const char* key : {"callers", "callees"})
        shorten(function[key], limits.lines_of_object());
    }
    for (size_t i = 0; Json & function : profile["annotated"]) {
      withhold_unproved_source(report.profile->annotated[i++], function);
      shorten(function["instructions"], limits.paths());
    }
    for (const char* key : {"annotated", "events"}) shorten(profile[key], limits.rows);

    profile["flame"] = flame_json(*report.profile, limits.paths());
  }
  if (report.timeline) {
    Json& timeline = data["timeline"];
    timeline.erase("marks");
    for (Json& cpu : timeline["cpus"]) cpu.erase("busy_over_time");
    for (const char* key : {"functions", "regions"}) {
      for (Json& row : timeline[key]) shorten(row["waits"], limits.lines_of_object());
    }
  }
  data["notes"] = notes_of(report);
  if (const std::optional<std::string> child = failed_child(report.metadata);
      child && report.metadata.crashes.empty())
    data["failed_child"] = *child;
  clip_texts(data, limits.text_bytes);
  return data;
}

// Inside a script element, only a less-than sign can start anything that is not text.
std::string embeddable(const Json& data) {
  std::string text;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string render_html(const Report& report, const std::vector<SourceExcerpt>& sources,
                        std::optional<size_t> top) {
  const Json lanes = report.timeline ? lanes_json(*report.timeline) : Json();
  std::string data;
  for (PageLimits limits; data.empty() || (data.size() > kMostDataBytes && limits.rows > 0);
       limits.rows /= 2) {
    Json tree = page_data(report, sources, limits, std::min(limits.rows, top.value_or(SIZE_MAX)));
    if (report.timeline) tree["timeline"]["lanes"] = lanes;
    data = embeddable(tree);
    limits.text_bytes = std::max<size_t>(limits.text_bytes * 3 / 4, 400);
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>footfall report</title>
<style>{}</style>
<body>
<noscript>This report needs JavaScript. footfall can also write it as text or JSON.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)",
                     footfall_page_style, data, footfall_page_script);
}

}  // namespace footfall
