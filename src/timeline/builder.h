// State shared by the parts of the timeline analysis: the report so far, and the time window.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "timeline/report.h"

namespace footfall {

class TimelineBuilder {
 public:
  // Only the process and the thread that are named count, if any is.
  struct Choice {
    std::optional<uint64_t> pid;
    std::optional<uint64_t> tid;
  };

  TimelineBuilder(bool keeps_slices, Choice choice)
      : keeps_slices_(keeps_slices), choice_(choice) {}

  bool keeps_slices() const { return keeps_slices_; }
  uint32_t text(std::string_view words);
  // These return a row of the report's stacks, for a text as in model/stack_text.h, or for texts of
  // frames whose innermost is the user's own.
  uint32_t stack(std::string_view written);
  uint32_t stack(const std::vector<uint32_t>& frames);
  // The text of the name that a thread has now.
  uint32_t name_of(uint32_t thread);

  bool is_narrowed() const { return choice_.pid || choice_.tid; }
  bool chooses(uint32_t thread) const { return !is_narrowed() || is_named(thread); }
  // Whether the threads that count are one program's, and not all of a machine's.
  bool is_one_program() const { return is_narrowed() || !report.has_every_thread; }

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

  bool is_named(uint32_t thread) const;

  bool keeps_slices_;
  Choice choice_;
  std::vector<uint32_t> names_;  // by thread
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> stacks_{{"", 0}};
  std::map<std::vector<uint32_t>, uint32_t> call_stacks_{{{}, 0}};
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> texts_{{"", 0}};
};

}  // namespace footfall
