// Turns a profile's samples into timeline events.
#pragma once

#include "capture/timeline/stream_merger.h"
#include "model/samples.h"

namespace footfall {

class SampleStream final : public EventStream, public SampleSink {
 public:
  SampleStream(StreamMerger& merger, const SampleCatalog& catalog)
      : merger_(merger), catalog_(catalog) {}

  void add(const Sample& sample) override;
  int64_t next_time() override;
  void deliver_until(int64_t time) override;

 private:
  std::string text_of(StackId stack) const;

  StreamMerger& merger_;
  const SampleCatalog& catalog_;
  std::deque<Sample> waiting_;
};

}  // namespace footfall
