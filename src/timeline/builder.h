// State shared by the parts of the timeline analysis: the report so far, and the time window.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "timeline/report.h"

namespace footfall {

class TimelineBuilder {
 public:
  explicit TimelineBuilder(bool keeps_slices) : keeps_slices_(keeps_slices) {}

  bool keeps_slices() const { return keeps_slices_; }
  uint32_t text(std::string_view words);

  // Times are clamped to the window, so only the part of an interval inside the window counts.
  int64_t clipped(int64_t time) const { return std::clamp(time, since, until); }
  uint64_t length(int64_t start, int64_t end) const { return clipped(end) - clipped(start); }
  bool holds(int64_t time) const { return clipped(time) == time; }

  void add_slice(Slice::Kind kind, uint32_t owner, int64_t start, int64_t end, uint32_t what = 0,
                 uint32_t more = 0);
  // Adds a gap in a CPU's kernel events, or in user events if `cpu` is kNoRow.
  void add_gap(uint32_t cpu, int64_t start, int64_t end);
  void add_busy_time(TimelineCpu& cpu, int64_t start, int64_t end);

  TimelineReport report;
  int64_t since = INT64_MIN;
  int64_t until = INT64_MAX;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  bool keeps_slices_;
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> texts_{{"", 0}};
};

}  // namespace footfall
