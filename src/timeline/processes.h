// The tree of processes, from forks, execs and the ends of threads.
#pragma once

#include "model/timeline.h"
#include "timeline/builder.h"

namespace footfall {

class ProcessTree {
 public:
  explicit ProcessTree(TimelineBuilder& builder) : builder_(builder) {}

  // Each takes rows of threads.
  void fork(uint32_t parent, uint32_t child, int64_t time);
  void exec(uint32_t thread, const TimelineEvent& event);
  // A new command can be read in the middle of an exec, just before the event of that exec.
  void set_command(uint32_t thread, const TimelineEvent& event, bool is_in_exec);
  void end_thread(uint32_t thread, int64_t time);

  // Fills the report's processes.
  void finish();

 private:
  struct Thread {
    uint32_t process = kNoRow;
    std::optional<int64_t> end;
    bool has_next_command = false;
  };

  Thread& thread_of(uint32_t thread);
  // Returns kNoRow if the trace does not say.
  uint32_t process_of(uint32_t thread);
  void sum_threads();

  TimelineBuilder& builder_;
  std::vector<Thread> threads_;
  std::vector<TimelineProcess> processes_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> latest_;  // by host and pid
};

}  // namespace footfall
