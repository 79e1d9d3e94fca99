#include "report/diff/run_metrics.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

using ParsedJson = nlohmann::json;

const ParsedJson& member(const ParsedJson& object, std::string_view key) {
  if (!object.is_object() || !object.contains(std::string(key)))
    throw BadData("it lacks the key " + excerpt(key));
  return object[std::string(key)];
}

// The JSON library would silently convert -1 and 2.5 to counts.
uint64_t count_in(const ParsedJson& object, const std::string& key, uint64_t most = UINT64_MAX) {
  const ParsedJson& value = member(object, key);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > most)
    throw BadData(excerpt(key) + " is not a count");
  return value;
}

// A row without a function name is named after its module.
std::string function_in(const ParsedJson& row, const std::string& key) {
  const std::string name = member(row, key);
  const std::string module = row.value("module", "");
  if (name == "[unknown]" && !module.empty())
    return "[no symbol] (" + std::string(base_name(module)) + ")";
  return std::string(without_clone_suffix(name));
}

// A report must have the first three metrics, and an older one may lack any later one.
void add_row(CountRow& cost, const ParsedJson& row, const MemoryConfig& shape) {
  for (const Metric metric : Metric::all()) {
    const std::string key(metric->name);
    if (metric->visibility != MetricInfo::kEverywhere ||
        (metric.index() > Metric("misses").index() && !row.contains(key)))
      continue;
    if (metric->shape == MetricInfo::kSingle) cost.merge(metric, 0, count_in(row, key));
    for (size_t i = 0; metric->shape == MetricInfo::kPerLevel && i < shape.caches.size(); ++i)
      cost.merge(metric, i, count_in(member(row, key), shape.caches[i].name));
  }
}

// Adds each metric of kMetrics that `totals` has, unless the run has it already.
void add_metrics(const ParsedJson& totals, const std::string& prefix, RunMetrics& run) {
  for (const MetricInfo& metric : kMetrics) {
    const std::string key(metric.name);
    if (totals.contains(key)) run.add(prefix + key, {count_in(totals, key)});
  }
}

void read_totals(const ParsedJson& memory, RunMetrics& run) {
  for (const char* key : {"instructions", "reads", "writes", "touches", "footprint_lines"}) {
    if (memory.contains(key)) run.add(key, {count_in(memory, key)});
  }
  const ParsedJson& tlb = member(memory, "tlb");
  // A report without this key gave every page one size.
  const bool is_page_size_fixed = tlb.value("page_size_fixed", true);
  const std::string paging = tlb.value("transparent_huge_pages", "") == "always"
                                 ? "simulated with huge pages wherever they fit"
                                 : "";
  if (memory.contains("page_faults"))
    run.add("page_faults", {count_in(memory, "page_faults"), paging});
  if (memory.contains("time")) {
    const std::string method =
        member(memory["time"], "predicted_ns").is_null() ? "estimated with no code" : paging;
    for (const char* key : {"stall_ns", "predicted_ns"}) {
      if (!member(memory["time"], key).is_null())
        run.add(key, {count_in(memory["time"], key), method});
    }
  }
  add_metrics(memory, "", run);
  run.is_sample = memory.contains("bursts");
  const auto add_cache = [&](const ParsedJson& cache, const std::string& method) {
    const std::string name = member(cache, "name");
    for (const char* key :
         {"misses", "read_misses", "write_misses", "accesses", "writebacks", "prefetched"}) {
      if (cache.contains(key)) run.add(name + "." + key, {count_in(cache, key), method});
    }
    add_metrics(cache, name + ".", run);
    if (!cache.contains("causes")) return;
    for (const char* cause : {"cold", "capacity", "conflict", "coherence", "unclassified"}) {
      if (!cache["causes"].contains(cause)) continue;
      run.add(name + "." + cause + "_misses", {count_in(cache["causes"], cause)});
    }
  };
  run.shape.cache_line_bytes = count_in(memory, "line_size", UINT32_MAX);
  for (const ParsedJson& cache : member(memory, "caches")) {
    const CacheShape shape{member(cache, "name"), count_in(cache, "size_bytes"),
                           static_cast<uint32_t>(count_in(cache, "ways", UINT32_MAX)),
                           member(cache, "shared")};
    if (cache.value("holds", "") == "instructions") {
      run.shape.instruction_cache = shape;
      add_cache(cache, "simulated with --icache " + std::to_string(shape.size_bytes) + ":" +
                           std::to_string(shape.ways));
    } else {
      run.shape.caches.push_back(shape);
      add_cache(cache, "");
    }
  }
  run.shape.tlb = {static_cast<uint32_t>(count_in(tlb, "entries", UINT32_MAX)),
                   static_cast<uint32_t>(count_in(tlb, "ways", UINT32_MAX)),
                   count_in(tlb, "page_bytes"), is_page_size_fixed};
  add_cache(tlb, paging);
  run.has_time = memory.contains("time");
  if (run.has_time) run.shape.costs = parse_costs(member(memory["time"], "costs"));
  run.images = member(memory, "processes").size();
  run.has_threads = count_in(memory, "threads") > member(memory, "processes").size();
}

void read_rows(const ParsedJson& memory, RunMetrics& run) {
  for (const ParsedJson& row : member(memory, "functions"))
    add_row(run.functions[{"", function_in(row, "name")}], row, run.shape);
  const auto are_all = [&](const RunMetrics::Rows& rows) {
    uint64_t accesses = 0;
    for (const auto& [key, cost] : rows) accesses += cost.accesses();
    return accesses == count_in(memory, "reads") + count_in(memory, "writes");
  };
  run.has_all_rows = are_all(run.functions);
  if (!memory.contains("objects")) return;
  RunMetrics::Rows& objects = run.objects.emplace();
  for (const ParsedJson& row : memory["objects"]) {
    const std::string kind = member(row, "kind");
    const std::string name =
        kind == "heap" ? function_in(row, "function") : member(row, "name").get<std::string>();
    add_row(objects[{kind, kind == "mapping" ? std::string(base_name(name)) : name}], row,
            run.shape);
  }
  run.has_all_rows &= are_all(objects);
}

void read_counts(const ParsedJson& owner, const std::string& prefix, RunMetrics& run) {
  for (const char* key : {"calls", "footprint_lines", "elapsed_ns", "stall_ns"}) {
    if (owner.contains(key)) run.add(prefix + key, {count_in(owner, key)});
  }
  for (const auto& [event, count] : member(owner, "counters").items()) {
    if (member(count, "value").is_null()) {
      run.add(prefix + event, {std::nullopt, count.value("reason", "")});
    } else {
      run.add(prefix + event, {count_in(count, "value"), member(count, "status") == "simulated" ? ""
                                                         : count.value("user_only", false)
                                                             ? "counted in user mode only"
                                                             : "counted"});
    }
  }
}

void read_profile(const ParsedJson& profile, RunMetrics& run) {
  RunMetrics::Profile& out = run.profile.emplace(
      RunMetrics::Profile{member(profile, "event"), member(profile, "weight_unit"), {}});
  const uint64_t whole = count_in(profile, "total_weight");
  const bool is_user_only = profile.value("user_only", false);
  const std::string method = (out.unit == "ns" ? "sampled on a timer" : "sampled on " + out.event) +
                             (is_user_only ? ", in user mode only" : "");
  run.add("total_weight", {whole, method});
  if (profile.contains("accesses")) {
    for (const char* key : {"latency", "hitm"})
      run.add(key, {count_in(profile["accesses"], key), method});
  }
  for (const ParsedJson& counter : member(profile, "counters"))
    run.add(member(counter, "name"),
            {count_in(counter, "total"),
             is_user_only ? "read at user-mode samples" : "read at samples"});
  uint64_t listed = 0;
  for (const ParsedJson& row : member(profile, "functions")) {
    RunMetrics::Sampled& sum = out.functions[function_in(row, "name")];
    sum.samples += count_in(row, "samples");
    sum.self += count_in(row, "self");
    // A function's split-off parts are often in the same stacks as the rest of it.
    sum.total = std::max({sum.total, sum.self, count_in(row, "total")});
    listed += count_in(row, "self");
  }
  run.has_all_rows &= listed == whole;
}

void read_report(const ParsedJson& root, RunMetrics& run) {
  if (const uint64_t schema = count_in(root, "schema"); schema != 1) {
    throw BadData("its schema is " + std::to_string(schema) + ", which needs a later footfall");
  }
  const ParsedJson& metadata = member(root, "metadata");
  run.is_run = !member(metadata, "command").empty();
  if (const ParsedJson& status = member(metadata, "exit_status"); !status.is_null())
    run.exit_status = status;
  run.selection = metadata.value("selection", run.selection);
  // Until there was a choice, Valgrind recorded every run.
  run.engine = metadata.value("engine", "valgrind");
  run.isa = metadata.value("isa", "x86-64-v3");
  run.cpu_features = metadata.value("cpu_features", run.cpu_features);
  run.crashes = metadata.value("crashes", run.crashes);
  if (metadata.contains("exits")) {
    auto& failures = run.failures.emplace();
    for (const ParsedJson& group : metadata["exits"]) {
      const ParsedJson& status = member(group, "exit_status");
      run.has_unseen_exits |= status.is_null();
      if (!status.is_null() && status != 0)
        failures[{member(group, "program"), status}] +=
            std::max<size_t>(member(group, "pids").size(), 1);
    }
  }
  for (const ParsedJson& loss : member(root, "losses")) {
    run.losses.push_back({member(loss, "kind"), count_in(loss, "count"), member(loss, "detail")});
  }
  if (root.contains("ranks")) run.ranks = member(root["ranks"], "per_rank").size();
  if (root.contains("timeline") && !root.contains("memory") && !root.contains("profile"))
    throw BadData("it describes a timeline, and timelines are not compared");
  if (root.contains("branches") && !root.contains("memory") && !root.contains("profile"))
    throw Error(run.name + " is a branch trace, and those are not compared");
  if (root.contains("memory") && root["memory"].contains("estimate"))
    throw Error(run.name +
                " is an estimate, and only exact reports are compared; leave out --estimate");
  run.has_memory =
      root.contains("memory") || !(root.contains("counters") || root.contains("profile"));
  if (run.has_memory) {
    read_totals(member(root, "memory"), run);
    read_rows(root["memory"], run);
  } else if (root.contains("counters")) {
    read_counts(root, "", run);
  }
  if (root.contains("profile")) read_profile(root["profile"], run);
  if (!root.contains("regions")) return;
  for (const ParsedJson& region : root["regions"])
    read_counts(region,
                std::string(kRegionPrefix) + member(region, "name").get<std::string>() + ":", run);
}

}  // namespace

void RunMetrics::add(const std::string& metric_name, Value taken) {
  if (metrics.emplace(metric_name, std::move(taken)).second) metric_names.push_back(metric_name);
}

std::optional<uint64_t> RunMetrics::metric(std::string_view wanted) const {
  const auto found = metrics.find(wanted);
  return found != metrics.end() ? found->second.value : std::nullopt;
}

RunMetrics parse_run_metrics(std::string name, std::string_view json) {
  RunMetrics run;
  run.name = std::move(name);
  try {
    read_report(ParsedJson::parse(json), run);
  } catch (const BadData& error) {
    throw Error(run.name + " is not a footfall report: " + error.what());
  } catch (const ParsedJson::exception& error) {
    const std::string_view cause = error.what();
    throw Error(run.name + " is not a whole JSON report: " +
                std::string(cause.substr(cause.find(' ') + 1, 200)));
  }
  return run;
}

}  // namespace footfall
