#pragma once

#include "capture/launch/program.h"
#include "capture/perf/child_watcher.h"
#include "render/report.h"

namespace footfall {

struct StatRequest {
  std::vector<std::string> command;
  std::vector<std::string> events;  // the usual ones, if there are none
  uint64_t repeat = 1;
  EnvironmentPolicy environment = EnvironmentPolicy::kMinimal;

  // From a list. Throws UsageError.
  void add_events(std::string_view list);
};

// Runs a program natively and counts its events. A process makes at most one of these, before any
// thread: see Program.
class StatRun {
 public:
  // Throws LaunchError if there is no such program.
  explicit StatRun(StatRequest request);

  Report run();

  // The status to exit with. An interrupted program that has not ended is waited for.
  int wait_for_program() { return program_.pid() > 0 ? program_.wait() : 0; }

 private:
  // Until it ends, or has had its time to obey a signal.
  void watch_program(ChildWatcher& children);

  StatRequest request_;
  RunMetadata metadata_;
  Program program_;
  bool is_interrupted_ = false;
};

}  // namespace footfall
