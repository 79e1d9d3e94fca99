// A profile's samples, as events of the timeline too.
#pragma once

#include "capture/timeline/weaver.h"
#include "model/samples.h"

namespace footfall {

class SampleStrand final : public Strand, public SampleSink {
 public:
  SampleStrand(Weaver& weaver, const SampleCatalog& catalog) : weaver_(weaver), catalog_(catalog) {}

  void add(const Sample& sample) override;
  int64_t next_time() override;
  void deliver_until(int64_t time) override;

 private:
  std::string text_of(StackId stack) const;

  Weaver& weaver_;
  const SampleCatalog& catalog_;
  std::deque<Sample> waiting_;
};

}  // namespace footfall
