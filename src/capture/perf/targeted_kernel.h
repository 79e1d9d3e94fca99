#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/linux/kernel.h"

namespace footfall {

// Opens events for any thread and CPU. A thread of 0 is the calling one, and a CPU of -1 is any.
class TargetedKernel final : public runtime::Kernel {
 public:
  int open(perf_event_attr& attributes, int leader) override {
    const long fd =
        ::syscall(SYS_perf_event_open, &attributes, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 ? static_cast<int>(fd) : -errno;
  }

  pid_t tid = 0;
  int cpu = -1;
};

}  // namespace footfall
