#include "capture/native/supervisor/stop_finder.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace footfall::native {

bool StopFinder::has_tracees() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

void StopFinder::expect(pid_t tid) {
  constexpr size_t kMostLikely = 8;
  std::erase(likely_, tid);
  likely_.push_front(tid);
  if (likely_.size() > kMostLikely) likely_.pop_back();
}

bool StopFinder::ask(pid_t which, const Take& take) {
  int status = 0;
  const pid_t tid = ::waitpid(which, &status, __WALL | WNOHANG);
  if (tid <= 0) return false;
  expect(tid);
  take(tid, status);
  return true;
}

void StopFinder::find(size_t count, const std::function<std::vector<pid_t>()>& all_threads,
                      const Take& take) {
  constexpr size_t kManyThreads = 128;
  constexpr int kStopsBetweenMessages = 32;
  constexpr std::chrono::microseconds kRestForEachThread(2);
  if (count >= kManyThreads) {
    for (const pid_t tid : std::deque(likely_)) ask(tid, take);
    owes_search_ = Clock::now() < next_search_;
    if (owes_search_) return;
    for (const pid_t tid : all_threads()) ask(tid, take);
  }
  int stops = 0;
  while (stops < kStopsBetweenMessages && ask(-1, take)) ++stops;
  owes_search_ = stops == kStopsBetweenMessages;
  next_search_ =
      Clock::now() + kRestForEachThread * static_cast<int64_t>(count >= kManyThreads ? count : 0);
}

bool StopFinder::sleep(std::optional<Clock::time_point> until) {
  if (owes_search_) until = std::min(until.value_or(next_search_), next_search_);
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGIO}) sigaddset(&awaited, signal);
  const timespec timeout{
      0, std::max<int64_t>(
             std::chrono::nanoseconds(until.value_or(next_search_) - Clock::now()).count(), 0)};
  siginfo_t info{};
  if (::sigtimedwait(&awaited, &info, until ? &timeout : nullptr) != SIGCHLD) return true;
  expect(info.si_pid);
  // SIGCHLD has the lower number, and could keep SIGIO waiting for ever.
  sigdelset(&awaited, SIGCHLD);
  constexpr timespec kNoWait{};
  return ::sigtimedwait(&awaited, nullptr, &kNoWait) == SIGIO;
}

}  // namespace footfall::native
