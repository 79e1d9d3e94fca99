#pragma once

#include "session/work_plan.h"

namespace footfall {

// The results of some of a plan's parts. Threads add to them by working, and ranks by passing them
// on; whoever ends with all of them makes the report. The plan and the options must outlive it.
class ReportJob {
 public:
  // `sources` are all the inputs, which a plan of one part reads. A worker that makes no report has
  // none.
  ReportJob(const WorkPlan& plan, const AnalysisOptions& options, Sources* sources);
  ~ReportJob();

  void work_on(const std::vector<size_t>& parts);

  std::string packed() const;
  void add_packed(std::string_view bytes);

  // Its losses are left in the sources too. If one of several parts has turned out to hold more
  // than accesses, it starts again with a plan of one part.
  Report report();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Plans the work, and does it all in this process.
Report report_on(Sources& sources, const AnalysisOptions& options);

}  // namespace footfall
