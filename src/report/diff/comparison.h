// What changed between two runs, and whether a gate lets that through.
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

  // Its self weights differ by at most twice their standard error.
  bool may_be_chance() const;
};

struct Gate {
  std::string metric;
  double percent = 0;
};

// "L1.misses=5". Throws UsageError.
Gate parse_gate(std::string_view text);

struct Verdict {
  Gate gate;
  bool has_passed = false;
  std::string reason;
};

// It passes only if both runs are whole, and the metric has not grown by more than it allows.
Verdict judge(const Gate& gate, const RunMetrics& before, const RunMetrics& after);

// How two values of a metric were taken, if that was not alike.
std::optional<std::string> unlike_methods(const std::string& metric, const RunMetrics& before,
                                          const RunMetrics& after);

// A sentence on a child that failed in one run and not in the other, if there is one.
std::optional<std::string> unlike_failures(const RunMetrics& before, const RunMetrics& after);

// Why a run's counts may fall short of its program's, if they may.
std::optional<std::string> shortfall_of(const RunMetrics& run);

struct Comparison {
  std::string old_name;
  std::string new_name;
  std::vector<std::string> levels;  // of the rows' misses; none if the runs' caches differ
  std::vector<Change> totals;
  std::vector<Change> regions;       // by their whole metrics
  std::vector<RowChange> functions;  // the greatest change first
  std::vector<RowChange> objects;
  std::string weight_unit;
  std::vector<WeightChange> sampled_functions;  // the greatest change first
  std::vector<std::string> notes;
  std::vector<Loss> losses;  // of both
  std::vector<Verdict> gates;
};

// Throws UsageError if there are gates, and the runs were simulated on different machines.
Comparison compare(const RunMetrics& before, const RunMetrics& after,
                   const std::vector<Gate>& gates);

}  // namespace footfall
