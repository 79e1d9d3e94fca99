// Cutting the inputs of a memory report into shares that threads and ranks can take apart. How they
// are cut depends on the inputs alone, so the results do not depend on who takes which.
#pragma once

#include "formats/ffr/parts.h"
#include "pipeline/options.h"

namespace footfall {

// One input, or some of a recording's processes.
struct Share {
  uint32_t input = 0;
  uint64_t weight = 0;  // about what it will cost, beside the others
  std::optional<ffr::Part> part{};
};

// All that a worker needs to know.
struct WorkPlan {
  std::vector<std::string> paths;
  std::vector<Share> shares;  // by input
  MemoryConfig config;
  std::optional<InputFormat> input_format;
  Selection selection;
  std::optional<double> estimate;

  // The numbers of the shares that one of several workers takes, heaviest first.
  std::vector<size_t> shares_of(size_t worker, size_t workers) const;
};

// Nothing where one reader must take all the inputs in turn: if they are not files of accesses that
// each stand alone, or come to only one share.
std::optional<WorkPlan> plan_work(const std::vector<std::string>& paths,
                                  const AnalysisOptions& options);

}  // namespace footfall
