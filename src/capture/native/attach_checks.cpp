#include "capture/native/attach_checks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "base/descriptor.h"
#include "base/error.h"
#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

void check_attachable(pid_t pid) {
  const std::string status = read_proc_file(pid, "status");
  if (status.empty()) throw Error("there is no such process");
  if (pid == ::getpid()) throw Error("that is footfall itself");
  if (const uint64_t process = status_value(status, "Tgid", 10);
      process != static_cast<uint64_t>(pid))
    throw Error(fmt::format("that is a thread; attach to its process, {}", process));
  if (const uint64_t tracer = status_value(status, "TracerPid", 10); tracer != 0)
    throw Error(fmt::format("process {} is tracing it already", tracer));
  if (status.find("\nState:\tZ") != status.npos)
    throw Error("it has ended, or its first thread has");
  if (status.find("\nVmSize:") == status.npos) throw Error("it is a thread of the kernel");
  if (!Descriptor(::open(proc_path(pid, "mem").c_str(), O_RDWR | O_CLOEXEC))) {
    const int error = errno;
    throw Error(describe_errno("the kernel refuses", error) + "; " + cure_for_refusal(pid));
  }
}

std::string cure_for_refusal(pid_t pid) {
  constexpr std::string_view kCapability =
      "CAP_SYS_PTRACE (sudo, or Docker's --cap-add SYS_PTRACE)";
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope >= 3) return "kernel.yama.ptrace_scope is 3, which forbids all tracing until a reboot";
  if (status_value(read_proc_file(pid, "status"), "Uid", 10) != ::getuid())
    return fmt::format("it is another user's, so this needs {}", kCapability);
  if (scope > 0)
    return fmt::format("this needs `sudo sysctl kernel.yama.ptrace_scope=0`, or {}", kCapability);
  return fmt::format("if it has changed its user or made itself undumpable, this needs {}",
                     kCapability);
}

}  // namespace footfall::native
