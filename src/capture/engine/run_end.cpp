#include "capture/engine/run_end.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace footfall {

std::string name_of(const ImageInfo& image) {
  return image.command.empty() ? "a program" : std::string(base_name(image.command[0]));
}

bool LeftoverWatch::should_give_up(uint64_t activity, const ImageInfo* leftover) {
  constexpr std::chrono::seconds kQuietTime(1);
  constexpr std::chrono::seconds kIdleTime(3);
  const Clock::time_point now = Clock::now();
  if (!program_.status()) program_seen_at_ = now;
  if (std::exchange(last_activity_, activity) != activity || !program_.status())
    last_active_at_ = now;
  if (now - program_seen_at_ > kQuietTime && leftover != nullptr &&
      !std::exchange(has_notified_, true)) {
    options_.notify(
        fmt::format("the program has ended, but {} (pid {}) goes on; Ctrl-C reports now",
                    name_of(*leftover), leftover->pid));
  }
  return program_.is_out_of_time() || now - last_active_at_ > kIdleTime;
}

// Other signals, such as SIGPIPE and SIGTERM, are the usual ways to end a child.
void note_if_crashed(const ImageInfo& image, int signal, const Program& program,
                     CaptureResult& result) {
  constexpr size_t kMostCrashes = 20;
  constexpr std::array kSignals = {SIGKILL, SIGSEGV, SIGBUS, SIGILL, SIGFPE,
                                   SIGABRT, SIGTRAP, SIGSYS, SIGXCPU};
  if (std::ranges::count(kSignals, signal) == 0 || result.crashes.size() == kMostCrashes ||
      image.pid == static_cast<uint32_t>(program.pid()))
    return;
  result.crashes.push_back(fmt::format("the child {} (pid {}) died of SIG{}", name_of(image),
                                       image.pid, sigabbrev_np(signal)));
}

void note_left_running(const ImageInfo& image, Losses& losses) {
  losses.add("still-running", fmt::format("{} (pid {}) was still running, and goes on unrecorded",
                                          name_of(image), image.pid));
}

void conclude(const Program& program, bool stopped_at_limit, CaptureResult& result,
              Losses& losses) {
  if (program.is_interrupted()) losses.add("interrupted", "the run was cut short by a signal");
  result.exit_status = stopped_at_limit ? 0 : program.status();
  // The kernel has the last word on the first process, which comes before any reuse of its pid.
  const auto first =
      std::ranges::find(result.processes, static_cast<uint32_t>(program.pid()), &EndedProcess::pid);
  if (first != result.processes.end()) first->exit_status = result.exit_status;
}

}  // namespace footfall
