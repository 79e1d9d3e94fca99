#pragma once

#include "base/descriptor.h"
#include "capture/launch/program.h"
#include "model/counts.h"

namespace footfall {

// The names in a list such as "cycles,cpu/event=0x3c,umask=1/". Throws UsageError if one is too
// long.
std::vector<std::string> split_events(std::string_view list);

// Counts for the next program that this thread starts, from its exec on, or for a process that is
// running. That takes in all its threads, and the descendants that it starts.
class RunCounters {
 public:
  RunCounters(const std::vector<std::string>& events, std::optional<pid_t> attach);
  ~RunCounters();

  // Leaves out all that has been counted so far.
  void restart();

  // So far, if the program is still running.
  Counts read(const Program& program);

 private:
  struct Event;

  void open_for(pid_t tid);
  Count read(const Event& event, const Program& program);

  std::vector<Event> events_;
  std::vector<Descriptor>
      added_leaders_;  // of top-down metrics, if `slots` is not among the events
  std::optional<std::chrono::steady_clock::time_point> restarted_at_;
};

}  // namespace footfall
