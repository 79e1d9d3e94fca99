// The changes of --what-if, from their words to a new layout. docs/data.md defines them.
#pragma once

#include "memory/findings/explanation.h"

namespace footfall {

struct WhatIf {
  enum class Verb : uint8_t { kSplit, kReorder, kPad };

  std::string text;  // as it was given
  Verb verb{};
  std::string type{};
  std::vector<std::string> fields{};
  uint64_t bytes = 0;
};

// These two throw UsageError.
WhatIf parse_what_if(const std::string& text);
LayoutChange layout_for(const WhatIf& change, const Explanation& explanation);

struct WhatIfReport {
  std::string change;
  std::vector<uint32_t> sizes;  // of the type, and then of what is split off
  CountRow cost;                // of the whole run
  std::string doubt;            // a sentence, if there is a reason for one
};

std::string doubt_about(const LayoutChange& change, const MemoryReport& memory,
                        const Explanation& explanation);

}  // namespace footfall
