// One page of an ftrace ring, as the kernel hands it over and a trace.dat keeps it.
#pragma once

#include <optional>

#include "formats/perf/tracepoints.h"

namespace footfall::tracedat {

// It refers to its bytes. Every method throws BadData.
class Page {
 public:
  Page() = default;
  Page(std::string_view bytes, const perf::Tracepoints& layout);

  // If events before it were overwritten, their number; or 0 if that is not known.
  std::optional<uint64_t> lost() const { return lost_; }

  // False at its end.
  bool advance();
  uint64_t ticks() const { return ticks_; }
  std::string_view payload() const { return payload_; }

 private:
  perf::Fields events_{"", false};  // the rest of them
  std::optional<uint64_t> lost_;
  uint64_t ticks_ = 0;
  std::string_view payload_;
};

}  // namespace footfall::tracedat
