#include "capture/engine/system_time_meter.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

namespace footfall {

namespace {

// This stands for a thread that waits for the recorder, as it may for long on a busy machine.
constexpr uint32_t kHeldByRecorder = 0;

// Since Linux 6.12, a thread that asks for short turns takes a core as soon as it wakes. Otherwise
// it may get one only when the program makes a system call, and would find it in one too often.
void ask_for_short_turns() {
  struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime_ns = 100'000;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

SystemTimeMeter::Watch SystemTimeMeter::watch(uint32_t tid, IsInCall is_in_call) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable() && !is_finished_) thread_ = std::thread(&SystemTimeMeter::run, this);
  const auto entry = watched_.insert(watched_.end(), {tid, std::move(is_in_call)});
  return {nullptr, [this, entry](void*) {
            const std::scoped_lock held(mutex_);
            watched_.erase(entry);
          }};
}

void SystemTimeMeter::run() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  constexpr int kLooksInARun = 200;  // at least, once the run is long enough
  constexpr int kMostLateLooks = 8;
  ask_for_short_turns();
  int late_looks = 0;
  uint64_t passed_ns = 0;
  const Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex_);
  for (Clock::time_point last = start;;) {
    const Clock::duration interval =
        std::clamp<Clock::duration>((last - start) / kLooksInARun, 1ms, 10ms) +
        watched_.size() * 40us;
    if (woken_.wait_for(lock, interval, [this] { return is_finished_; })) return;
    const Clock::time_point now = Clock::now();
    // A far longer wait means that the whole job was stopped.
    passed_ns += std::min<std::chrono::nanoseconds>(now - last, interval + 50ms).count();
    // A look that comes late was let in by something that the program did, so it is no fair sample.
    const bool is_late = now - std::exchange(last, now) > interval + 200us;
    if (is_late && ++late_looks < kMostLateLooks) continue;
    if (!watched_.empty()) look(passed_ns);
    passed_ns = 0;
    late_looks = 0;
  }
}

std::optional<SystemTimeMeter::Runnable> SystemTimeMeter::find_runnable() const {
  for (const Watched& thread : watched_) {
    const std::string folder = fmt::format("/proc/{0}/task/{0}/", thread.tid);
    std::string line;
    std::getline(std::ifstream(folder + "stat"), line, '\0');
    const std::string_view state = std::string_view(line).substr(line.rfind(')') + 1);
    if (state.starts_with(" t")) return Runnable{kHeldByRecorder, 0};
    if (!state.starts_with(" R")) continue;
    Runnable found{thread.tid, 0};
    std::ifstream(folder + "schedstat") >> found.ns;
    return found;
  }
  return std::nullopt;
}

void SystemTimeMeter::look(uint64_t passed_ns) {
  const uint64_t busy =
      std::ranges::count_if(watched_, [](const Watched& thread) { return !thread.is_in_call(); });
  const std::optional<Runnable> runnable = busy == 0 ? find_runnable() : std::nullopt;
  const std::optional<Runnable> last = std::exchange(last_runnable_, runnable);
  if (runnable && runnable->tid == kHeldByRecorder) return;
  (busy > 0 ? busy_ns_ : runnable ? runnable_ns_ : blocked_ns_) += passed_ns;
  summed_busy_ns_ += busy * passed_ns;
  if (runnable && last && runnable->tid == last->tid && last->ns != 0 && runnable->ns >= last->ns) {
    between_ns_ += passed_ns;
    ran_between_ns_ += runnable->ns - last->ns;
  }
}

MeasuredSystemTime SystemTimeMeter::finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
  }
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
  const auto ratio = [](uint64_t part, uint64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 1;
  };
  const double running = std::min(ratio(ran_between_ns_, between_ns_), 1.0);
  return {blocked_ns_ + static_cast<uint64_t>(running * static_cast<double>(runnable_ns_)),
          ratio(summed_busy_ns_, busy_ns_)};
}

}  // namespace footfall
