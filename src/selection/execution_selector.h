#pragma once

#include "model/execution.h"
#include "model/runtime_code.h"
#include "selection/function_matcher.h"
#include "selection/selection.h"

namespace footfall {

// Selects from an execution, and gives an execution again: so `run`, `record` and `report` choose
// a part in one way. What is not simulated is left out, what is not counted is marked by kCounting
// events, and a block in which a part ends is cut in two after that part's last access.
class ExecutionSelector : public ExecutionConsumer {
 public:
  ExecutionSelector(Selection selection, const Catalog& catalog, ExecutionConsumer& next);

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  std::vector<SelectionWarning> warnings() const;

  // Whether some image has come to the end of its limit.
  bool reached_limit() const { return reached_limit_; }

 private:
  class ImageSelector;

  Selection selection_;
  const Catalog& catalog_;
  FunctionMatcher functions_;
  CallerFinder callers_;
  ExecutionConsumer& next_;
  bool saw_start_marker_ = false;
  bool left_by_switch_ = false;
  bool entered_too_deep_ = false;
  bool saw_late_thread_ = false;
  bool reached_limit_ = false;
};

}  // namespace footfall
