// Builds a sample's stack from its callchain, its branch records or its copy of the user stack.
#pragma once

#include "formats/perf/code_map.h"

namespace footfall {

class StackBuilder {
 public:
  // With `restores_tail_callers`, an unwound stack also has the functions that left by a jump.
  StackBuilder(const perf::Header& header, CodeMap& code, bool restores_tail_callers = false)
      : header_(header), code_(code), restores_tail_callers_(restores_tail_callers) {}

  struct Stack {
    std::vector<LocationId> locations;  // innermost first
    Unwound end = Unwound::kOutermost;
    uint32_t pid = 0;
    perf::Mode mode{};  // of its leaf
    bool is_to_be_unwound = false;
    uint64_t cookie = 0;  // nonzero if the user frames come in a later record
  };

  void build(const perf::SampleRecord& sample, Stack& stack);
  // `mode` applies until the callchain has a context marker.
  void add_callchain(perf::Words callchain, perf::Mode mode, Stack& stack);

 private:
  LocationId locate(uint32_t pid, perf::Mode mode, uint64_t address, CodeMap::Role role);
  void unwind(const perf::SampleRecord& sample, Stack& stack);

  const perf::Header& header_;
  CodeMap& code_;
  bool restores_tail_callers_;
};

}  // namespace footfall
