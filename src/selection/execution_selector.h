#pragma once

#include "model/allocation_sites.h"
#include "selection/function_matcher.h"
#include "selection/selection.h"

namespace footfall {

// Filters an execution into another execution, so that `run`, `record` and `report` all select in
// the same way. Records that are not simulated are dropped, and kCounting events mark those that
// are not counted. A block in which a part ends is split after that part's last access.
class ExecutionSelector : public ExecutionConsumer {
 public:
  ExecutionSelector(Selection selection, Catalog& catalog, ExecutionConsumer& next);

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  std::vector<SelectionWarning> warnings() const;

  // Whether some image has come to the end of its limit.
  bool reached_limit() const { return reached_limit_; }

 private:
  class ImageSelector;

  Selection selection_;
  Catalog& catalog_;
  FunctionMatcher functions_;
  SiteFinder sites_;
  ExecutionConsumer& next_;
  bool saw_start_marker_ = false;
  bool left_by_switch_ = false;
  bool entered_too_deep_ = false;
  bool saw_late_thread_ = false;
  bool reached_limit_ = false;
};

}  // namespace footfall
