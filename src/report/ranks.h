// The ranks of one parallel job, side by side.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/losses.h"

namespace footfall {

// One rank's recording.
struct RankRow {
  uint32_t rank = 0;
  std::optional<uint32_t> job_size;
  std::string job;  // the launcher's id for the job, if any
  uint32_t input = 0;
  std::string file;
  std::optional<int> exit_status;
  std::vector<std::pair<std::string, uint64_t>> counts;

  // Returns 0 if the rank has no such count.
  uint64_t count(const std::string& name) const;
  void add(const std::string& name, uint64_t more);
};

struct RankSpread {
  std::string name;
  uint64_t total = 0;
  uint64_t min = 0;
  double median = 0;
  double mean = 0;
  uint64_t max = 0;
  uint32_t min_rank = 0;  // the lowest rank that has the minimum
  uint32_t max_rank = 0;
};

struct RankReport {
  std::vector<RankRow> rows;  // by rank
  std::vector<RankSpread> spread;
};

// Both functions return an empty result unless the rows cover at least two ranks.
std::optional<RankReport> compare_ranks(std::vector<RankRow> rows);
// Lists why the rows do not add up to one whole job. `inputs` includes inputs without a rank.
std::vector<Loss> rank_losses(std::vector<RankRow> rows, size_t inputs);

}  // namespace footfall
