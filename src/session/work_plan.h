// Cutting the inputs of a report into parts that threads and ranks can analyse separately. The cuts
// depend on the inputs alone, so the results do not depend on who takes which part.
#pragma once

#include "formats/ffr/parts.h"
#include "session/analysis.h"

namespace footfall {

// One input, or some of a recording's processes; or, in a plan of one part, all the inputs.
struct WorkPart {
  uint32_t input = 0;
  uint64_t weight = 0;  // about what it will cost, relative to the others
  std::optional<ffr::Part> chunks{};
};

// All that a worker needs to know. A plan of one part needs only `parts`.
struct WorkPlan {
  // By input. A braced list here crashes GCC 12 when Boost.PFR counts the fields.
  std::vector<WorkPart> parts = std::vector<WorkPart>(1);
  std::vector<std::string> paths{};
  MemoryConfig config{};
  std::string input_format{};
  Selection selection{};
  std::optional<double> estimate{};
  std::vector<std::string> wrappers{};

  bool is_serial() const { return parts.size() == 1; }
  // The numbers of the parts that one of several workers takes, heaviest first.
  std::vector<size_t> parts_of(size_t worker, size_t workers) const;
};

// The plan has several parts only if the inputs are files of accesses that each stand alone.
WorkPlan plan_work(const Sources& sources, const AnalysisOptions& options);

}  // namespace footfall
