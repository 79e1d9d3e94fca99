#pragma once

#include <vector>

#include "model/execution.h"

namespace footfall {

// Gives one execution to several consumers.
class ExecutionTee : public ExecutionConsumer {
 public:
  void add(ExecutionConsumer& consumer) { consumers_.push_back(&consumer); }

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  std::vector<ExecutionConsumer*> consumers_;
};

}  // namespace footfall
