// Writes simple-pt's files: those of an instrumented run, as a processor would have traced it, and
// those of a true trace.
#pragma once

#include "capture/pt/pmu.h"
#include "model/execution.h"

namespace footfall::pt {

// Each thread gets a PREFIX.N of its own, and each process image a made-up CR3.
class Encoder final : public ExecutionConsumer {
 public:
  // Of the options, it follows `psb` and `has_no_ret_comp`.
  Encoder(std::string prefix, const RecordOptions& options);

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // Once every image has finished. Returns the bytes of all streams.
  uint64_t finish();

 private:
  class Image;

  std::string prefix_;
  RecordOptions options_;
  std::string sideband_;
  uint32_t images_ = 0;
  uint32_t streams_ = 0;
  uint64_t bytes_ = 0;
  uint64_t first_time_ = 0;
};

// Returns the bytes of all streams.
uint64_t write_simple_pt(const Trace& trace, const std::string& prefix);

}  // namespace footfall::pt
