// A time series: what each thread did in each window of its accesses. Files store these, and an
// analysis computes them from accesses.
#pragma once

#include <cstdint>
#include <string>

#include "model/catalog.h"
#include "model/image.h"

namespace footfall {

struct Window {
  uint64_t number = 0;
  ThreadId thread = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t accesses = 0;
  uint64_t exact_lines = 0;    // 0 if not measured
  double estimated_lines = 0;  // likewise
  uint64_t time = 0;           // of its last access
  SizeCounts read_sizes{};
  SizeCounts write_sizes{};
  bool operator==(const Window&) const = default;
};

// 0 and empty mean unknown.
struct SeriesInfo {
  std::string profiler;
  uint32_t pid = 0;
  uint64_t start_time = 0;
  std::string command;
  uint32_t window_accesses = 0;
  uint32_t cache_line_bytes = 0;
  uint32_t threads = 0;
  bool has_sizes = true;  // if not, the windows count each access as one byte
  bool operator==(const SeriesInfo&) const = default;
};

// Takes one series: begin(), its windows, and finish().
class WindowSink {
 public:
  virtual ~WindowSink() = default;
  // With what is known so far.
  virtual void begin(const SeriesInfo& /*info*/) {}
  virtual void accept(const Window& window) = 0;
  virtual void finish(const SeriesInfo& info) = 0;
};

}  // namespace footfall
