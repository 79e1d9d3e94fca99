#pragma once

#include <map>
#include <memory>
#include <vector>

#include "capture/launch/program.h"

namespace footfall {

// Learns how the descendants of a natively running program end, without tracing them.
//
// The kernel tells only a parent its child's status. Since Linux 6.15 it also keeps the status for
// whoever opened a pidfd before the child was reaped. So each process gets a perf event that
// reports its forks, and each new child gets a pidfd at once. The events are not inherited, since
// that would need one for each CPU, and would make every fork of the program slower. A process that
// ends before the watcher gets to it has no status in the result.
class ChildWatcher {
 public:
  ChildWatcher();
  ~ChildWatcher();

  // Call it before the program's exec.
  void watch_program(pid_t pid);

  // Call drain() whenever one of these descriptors is ready.
  std::vector<int> descriptors() const;
  void drain();

  // Every process that was met, with the program itself. Nothing if the kernel refused to report
  // the program's forks.
  std::optional<std::vector<EndedProcess>> finish(std::optional<int> program_status);

 private:
  struct Process;

  bool watch(pid_t pid, const std::string& parent_name);
  void read_records(Process& process);

  pid_t program_ = -1;
  std::map<pid_t, std::unique_ptr<Process>> running_;
  std::vector<EndedProcess> ended_;
};

}  // namespace footfall
