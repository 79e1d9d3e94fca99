#pragma once

#include <memory>

#include "pipeline/sources.h"
#include "pipeline/work_plan.h"
#include "render/report.h"

namespace footfall {

// The results of some of a plan's shares. Threads add to them by working, and ranks by passing them
// on; whoever ends with all makes the report. The plan and the options must outlive it.
class SharedWork {
 public:
  // The options give the number of threads, and where warnings and progress go.
  SharedWork(const WorkPlan& plan, const AnalysisOptions& options);
  ~SharedWork();

  void work_on(const std::vector<size_t>& shares);

  std::string packed() const;
  void add_packed(std::string_view bytes);

  // Warns of what the shares had to say. Nothing if an input has turned out to hold more than
  // accesses: one reader must then take them all.
  std::optional<Report> report() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Nothing if the recording is of no rank. It has no counts yet.
std::optional<RankRow> rank_row(uint32_t input, const std::string& file,
                                const RunMetadata& metadata);

}  // namespace footfall
