#include "capture/native/attach_checks.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <thread>

#include "base/descriptor.h"
#include "base/error.h"
#include "capture/native/protocol/messages.h"
#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

namespace {

// It gives the supervisor of an earlier run some time to finish the thread's call.
void check_untraced(pid_t tid) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  const auto tracer_now = [tid] {
    return static_cast<pid_t>(status_value(read_proc_file(tid, "status"), "TracerPid", 10));
  };
  for (pid_t tracer = 0; (tracer = tracer_now()) != 0; std::this_thread::sleep_for(2ms)) {
    if (!read_proc_file(tracer, "comm").starts_with(kFinisherName) && tracer_now() == tracer)
      throw Error(fmt::format("process {} is tracing it already", tracer));
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(fmt::format(
          "thread {} is still in a write that was half done when footfall last left, and process "
          "{} traces it until that ends",
          tid, tracer));
    }
  }
}

}  // namespace

void check_attachable(pid_t pid) {
  const std::string status = read_proc_file(pid, "status");
  if (status.empty()) throw Error("there is no such process");
  if (pid == ::getpid()) throw Error("that is footfall itself");
  if (const uint64_t process = status_value(status, "Tgid", 10);
      process != static_cast<uint64_t>(pid))
    throw Error(fmt::format("that is a thread; attach to its process, {}", process));
  for (const pid_t tid : listed_threads(pid)) check_untraced(tid);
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
