#pragma once

#include "capture/launch/program.h"
#include "capture/perf/sampler.h"
#include "pipeline/live_run.h"

namespace footfall {

// What to record of a program that runs natively.
struct NativeRequest {
  std::optional<SamplingOptions> sampling;
  bool wants_timeline = false;
  bool follows_all = false;  // the timeline is the whole machine's

  std::optional<pid_t> attach() const { return sampling ? sampling->attach : std::nullopt; }
};

// Records a program that it starts, or a running process: then until that ends, a signal comes, or
// the command ends if there is one. A process makes at most one of these, before any thread: see
// Program.
class NativeRun {
 public:
  // Throws LaunchError if there is no such program.
  NativeRun(RunRequest request, NativeRequest native);

  RunOutcome run();

  // The status to exit with. An interrupted program that has not ended is waited for.
  int wait_for_program() { return program_.pid() > 0 ? program_.wait() : 0; }

 private:
  // False once the recording should end.
  bool goes_on();

  RunRequest request_;
  NativeRequest native_;
  std::optional<pid_t> attach_ = native_.attach();
  RunMetadata metadata_;
  Program program_;
  std::optional<std::chrono::steady_clock::time_point> interrupted_at_;
};

}  // namespace footfall
