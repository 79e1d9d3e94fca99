#pragma once

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

// Turns executions into batches of accesses.
class BlockExpander : public ExecutionConsumer {
 public:
  explicit BlockExpander(AccessConsumer& next) : next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  AccessConsumer& next_;
};

}  // namespace footfall
