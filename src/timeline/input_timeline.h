#pragma once

#include "formats/registry/sources.h"
#include "timeline/analysis.h"

namespace footfall {

// Runs a TimelineAnalysis over the inputs, and finds the binaries that name its functions.
class InputTimeline {
 public:
  InputTimeline(Sources& sources, bool keeps_slices);

  TimelineSink& sink() { return analysis_; }
  TimelineReport finish();

 private:
  std::string name_at(const Binary& binary, uint64_t address);

  Sources& sources_;
  BinaryFinder finder_;
  std::map<Binary, Module*> modules_;
  TimelineAnalysis analysis_;
};

}  // namespace footfall
