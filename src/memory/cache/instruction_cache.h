#pragma once

#include "memory/core/counts.h"
#include "model/execution.h"

namespace footfall {

// Simulates a first-level instruction cache for each thread, and passes the execution on unchanged.
// A block looks up each cache line of the instructions that it completes, once.
class InstructionCaches : public ExecutionConsumer {
 public:
  InstructionCaches(const CacheShape& shape, uint32_t cache_line_bytes, InstructionFetches& counts,
                    ExecutionConsumer& next)
      : shape_(shape), cache_line_bytes_(cache_line_bytes), counts_(counts), next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  class Sink;

  const CacheShape& shape_;
  uint32_t cache_line_bytes_;
  InstructionFetches& counts_;
  ExecutionConsumer& next_;
};

}  // namespace footfall
