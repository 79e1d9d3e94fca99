#pragma once

#include <optional>
#include <string>

#include "capture/timeline/tracefs.h"
#include "recorders/request.h"

namespace footfall {

// The kernel's reads and writes of Intel PT's registers, for footfall and what it starts. Make it
// before any thread.
class MsrTrace {
 public:
  MsrTrace();

  // Writes them, and returns a note on what it did or why it could not.
  std::string save(const std::string& path) const;

 private:
  std::optional<TracefsInstance> instance_;
  std::string problem_;
};

std::string msr_trace_path(const RunRequest& request);

}  // namespace footfall
