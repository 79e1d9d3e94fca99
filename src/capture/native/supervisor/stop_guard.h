#pragma once

#include <thread>

namespace footfall::native {

// A process that footfall has attached to would soon wait for room in its rings if footfall were
// stopped, and footfall cannot catch SIGSTOP. So a thread of the supervisor's looks out for that.
// It continues footfall and sends it SIGTSTP, at which footfall leaves the process and reports.
class StopGuard {
 public:
  StopGuard();

 private:
  std::jthread thread_;
};

}  // namespace footfall::native
