#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "memory/core/report.h"
#include "model/losses.h"

namespace footfall {

// What a comparison needs of one run.
struct RunMetrics {
  struct Value {
    std::optional<uint64_t> value;
    // How the value was measured (empty if simulated), or why there is no value.
    std::string method{};
  };
  struct Sampled {
    uint64_t samples = 0;
    uint64_t self = 0;
    uint64_t total = 0;
  };
  struct Profile {
    std::string event;
    std::string unit;
    std::map<std::string, Sampled> functions;
  };
  using Rows = std::map<std::pair<std::string, std::string>, CountRow>;  // by kind and name

  std::string name;        // of its file
  bool is_run = false;     // false for another tool's trace, which has no exit status
  bool is_sample = false;  // It was watched in bursts.
  std::optional<int> exit_status;
  std::vector<std::string> selection;
  std::string engine;
  std::string isa;
  std::vector<std::string> cpu_features;
  std::vector<std::string> crashes;
  // How many processes failed, by program and status; nothing if the run does not say.
  std::optional<std::map<std::pair<std::string, int>, uint64_t>> failures;
  bool has_unseen_exits = false;
  std::vector<Loss> losses;
  size_t ranks = 1;
  size_t images = 0;  // process images in a memory report
  MemoryConfig shape;
  bool has_time = false;     // If so, `shape` has its costs.
  bool has_threads = false;  // some process has more than one thread
  bool has_memory = false;
  std::vector<std::string> metric_names;  // in the report's order
  std::map<std::string, Value, std::less<>> metrics;
  Rows functions;
  std::optional<Rows> objects;
  std::optional<Profile> profile;
  bool has_all_rows = true;

  void add(const std::string& metric_name, Value taken);
  std::optional<uint64_t> metric(std::string_view wanted) const;
};

// A region's metrics are "region:NAME:METRIC".
constexpr std::string_view kRegionPrefix = "region:";

// Parses a JSON report. Throws an Error whose message starts with `name`.
RunMetrics parse_run_metrics(std::string name, std::string_view json);

}  // namespace footfall
