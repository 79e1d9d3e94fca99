// What changed between two runs, and whether the --fail-above gates allow the change.
#pragma once

#include "report/diff/run_metrics.h"

namespace footfall {

// A side that lacks the metric has no value.
struct Change {
  std::string name;
  std::optional<uint64_t> before;
  std::optional<uint64_t> after;

  std::optional<double> percent() const;
};

// "+12.5%", "0%", "new", "gone" or "from 0".
std::string describe_change(const Change& change);

struct RowChange {
  std::string kind;  // empty for a function
  std::string name;
  std::optional<CountRow> before;
  std::optional<CountRow> after;

  bool is_unchanged() const;
};

// A function in two profiles. A side that lacks it has zeros.
struct WeightChange {
  std::string name;
  RunMetrics::Sampled before;
  RunMetrics::Sampled after;

  // Whether the two self weights differ by at most twice the standard error.
  bool may_be_chance() const;
};

struct Gate {
  std::string metric;
  double percent = 0;
};

// Parses text such as "L1.misses=5". Throws UsageError.
Gate parse_gate(std::string_view text);

struct Verdict {
  Gate gate;
  bool has_passed = false;
  std::string reason;
};

// A gate passes only if both runs are complete and the metric has not grown beyond the limit.
Verdict judge(const Gate& gate, const RunMetrics& before, const RunMetrics& after);

// Describes the difference if the two runs measured the metric by different methods.
std::optional<std::string> method_mismatch(const std::string& metric, const RunMetrics& before,
                                           const RunMetrics& after);

// A sentence on engines or processors that differ enough to change the counts, with its cure.
std::optional<std::string> engine_mismatch(const RunMetrics& before, const RunMetrics& after);

// A sentence on a child that failed in one run and not in the other, if there is one.
std::optional<std::string> failure_mismatch(const RunMetrics& before, const RunMetrics& after);

// Returns the reason why a run's counts may be incomplete, if there is one.
std::optional<std::string> why_incomplete(const RunMetrics& run);

struct Comparison {
  std::string old_name;
  std::string new_name;
  bool has_time = false;            // Both runs have stalls, by the same costs.
  std::vector<std::string> levels;  // cache names; empty if the runs' caches differ
  std::vector<Change> totals;
  std::vector<Change> regions;       // named "region:NAME:METRIC"
  std::vector<RowChange> functions;  // the greatest change first
  std::vector<RowChange> objects;
  std::string weight_unit;
  std::vector<WeightChange> sampled_functions;  // the greatest change first
  std::vector<std::string> notes;
  std::vector<Loss> losses;  // of both runs
  std::vector<Verdict> gates;
};

// Throws UsageError if there are gates, and the runs were simulated on different machines.
Comparison compare(const RunMetrics& before, const RunMetrics& after,
                   const std::vector<Gate>& gates);

}  // namespace footfall
