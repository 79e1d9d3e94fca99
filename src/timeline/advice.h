// What a timeline lacks, and the commands that would record it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace footfall {

struct TimelineContents {
  bool is_own_recording = false;
  bool has_switches = false;
  bool has_every_thread = false;
  bool has_wakeups = false;
  bool has_system_calls = false;
  bool has_user_code = false;
  bool has_unmapped_code = false;
  bool has_critical_path = false;
  uint64_t blocked_ns = 0;
  uint64_t estimated_ns = 0;
  uint64_t stackless_ns = 0;
  uint64_t threadless_events = 0;
  uint64_t open_calls = 0;
  uint64_t calls_in_gaps = 0;
};

std::vector<std::string> advice_on(const TimelineContents& contents);

}  // namespace footfall
