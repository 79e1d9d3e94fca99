// Turns a profile's samples into timeline events.
#pragma once

#include "capture/timeline/stream_merger.h"
#include "model/stack_text.h"

namespace footfall {

class SampleStream final : public EventStream, public SampleSink {
 public:
  SampleStream(StreamMerger& merger, const SampleCatalog& catalog)
      : merger_(merger), catalog_(catalog), texts_(catalog, StackTexts::Purpose::kSamples) {}

  void add(const Sample& sample) override;
  int64_t next_time() override;
  void deliver_until(int64_t time) override;

 private:
  StreamMerger& merger_;
  const SampleCatalog& catalog_;
  StackTexts texts_;
  std::deque<Sample> waiting_;
};

}  // namespace footfall
