#pragma once

#include "model/execution.h"

namespace footfall {

// Ends each image's execution after exactly `instructions` instructions, summed over its threads.
class InstructionLimiter : public ExecutionConsumer {
 public:
  // `instructions` must be at least 1.
  InstructionLimiter(uint64_t instructions, ExecutionConsumer& next)
      : instructions_(instructions), next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  uint64_t instructions() const { return instructions_; }
  // Whether some image has reached the limit.
  bool is_reached() const { return is_reached_; }

 private:
  class Sink;

  uint64_t instructions_;
  ExecutionConsumer& next_;
  bool is_reached_ = false;
};

}  // namespace footfall
