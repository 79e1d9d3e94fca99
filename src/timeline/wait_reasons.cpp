#include "timeline/wait_reasons.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

// A runtime's lock is often built on a condition variable or a semaphore, a few calls further in.
constexpr size_t kFramesOfRuntime = 10;

// These are parts of the names of functions in glibc, the C++ and Rust libraries, OpenMP, Go, the
// JVM, PostgreSQL and Abseil.
constexpr std::string_view kLockFunctions =
    "lll_lock_wait pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_clocklock "
    "pthread_mutex_cond_lock pthread_rwlock_ Mutex::lock_contended RwLock::read_contended "
    "RwLock::write_contended RawMutex::lock_slow RawRwLock::lock_ gomp_mutex_lock GOMP_critical "
    "omp_set_lock __kmpc_critical runtime.lock2 ObjectMonitor::enter ObjectMonitor::EnterI "
    "LWLockAcquire ProcSleep Mutex::LockSlow";
constexpr std::string_view kJoinFunctions =
    "pthread_join pthread_clockjoin pthread_timedjoin thread::join";

struct CallFamily {
  WaitReason reason;
  std::string_view calls;
};

constexpr auto kCallFamilies = std::to_array<CallFamily>({
    {WaitReason::kLock, "flock fcntl fcntl64"},
    {WaitReason::kSleep, "nanosleep clock_nanosleep clock_nanosleep_time64"},
    {WaitReason::kStorage,
     "fsync fdatasync sync syncfs sync_file_range msync io_getevents io_pgetevents pread64 "
     "pwrite64 preadv pwritev preadv2 pwritev2 fallocate ftruncate"},
    {WaitReason::kIo,
     "read readv write writev recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg sendfile "
     "splice accept accept4 connect poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 "
     "io_uring_enter"},
    {WaitReason::kCondition,
     "futex futex_time64 futex_wait futex_waitv semop semtimedop msgrcv mq_timedreceive pause "
     "rt_sigsuspend rt_sigtimedwait"},
    {WaitReason::kJoin, "wait4 waitid waitpid vfork clone clone3"},
});

std::span<const uint32_t> inner_frames(const TimelineReport& timeline, uint32_t stack) {
  const std::span frames(timeline.stacks[stack].frames);
  return frames.last(std::min(frames.size(), kFramesOfRuntime));
}

bool calls_one_of(const TimelineReport& timeline, uint32_t stack, std::string_view functions) {
  const std::vector<std::string_view> parts = split(functions, ' ');
  return std::ranges::any_of(inner_frames(timeline, stack), [&](uint32_t frame) {
    const std::string name = without_template_arguments(without_parameters(timeline.texts[frame]));
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return name.find(part) != name.npos; });
  });
}

}  // namespace

// In a stripped interpreter take_gil() has no symbol. It is the only timed wait on a condition
// variable that the PyEval functions make themselves.
bool waits_for_python(const TimelineReport& timeline, uint32_t stack) {
  const std::span<const uint32_t> frames = inner_frames(timeline, stack);
  bool is_timed_wait = false;
  for (size_t i = frames.size(); i-- > 0;) {
    const std::string& name = timeline.texts[frames[i]];
    if (name == "take_gil") return true;
    if (name.find("pthread_cond_timedwait") != name.npos) {
      is_timed_wait = true;
    } else if (is_timed_wait && !name.starts_with('[') && !name.starts_with("PyCOND_")) {
      return name.starts_with("PyEval_") || name.starts_with("_PyEval_") ||
             name == "_Py_HandlePending" || name == "PyGILState_Ensure";
    }
  }
  return false;
}

WaitReason reason_for(const TimelineReport& timeline, uint32_t stack, uint32_t system_call,
                      bool is_for_mutex) {
  if (is_for_mutex || calls_one_of(timeline, stack, kLockFunctions) ||
      waits_for_python(timeline, stack))
    return WaitReason::kLock;
  if (calls_one_of(timeline, stack, kJoinFunctions)) return WaitReason::kJoin;
  for (const auto& [reason, calls] : kCallFamilies) {
    if (std::ranges::count(split(calls, ' '), timeline.texts[system_call]) > 0) return reason;
  }
  // A trace may have stacks and no system calls.
  if (system_call != 0) return WaitReason::kOther;
  if (calls_one_of(timeline, stack, "nanosleep")) return WaitReason::kSleep;
  return calls_one_of(timeline, stack, "pthread_cond_ pthread_barrier_ sem_wait")
             ? WaitReason::kCondition
             : WaitReason::kOther;
}

void see_through_wait_wrappers(TimelineReport& timeline) {
  // The stacks' innermost frames form a tree, and each of its nodes has a bit for each reason.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> nodes;  // by the callee's node and the frame
  std::vector<unsigned> reasons(1);
  for (const Wait& wait : timeline.waits) {
    const std::vector<uint32_t>& frames = timeline.stacks[wait.stack].frames;
    uint32_t node = 0;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      node = nodes.try_emplace({node, *frame}, reasons.size()).first->second;
      reasons.resize(std::max<size_t>(reasons.size(), node + 1));
      reasons[node] |= 1U << static_cast<unsigned>(wait.reason);
    }
  }
  for (const Wait& wait : timeline.waits) {
    TimelineStack& stack = timeline.stacks[wait.stack];
    bool is_own = false;
    uint32_t node = 0;
    for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame) {
      node = nodes.at({node, *frame});
      is_own |= *frame == stack.function;
      if (!is_own || !std::has_single_bit(reasons[node]) || timeline.texts[*frame].starts_with('['))
        continue;
      if (*frame != stack.function) stack.file = stack.line = 0;
      stack.function = *frame;
      break;
    }
  }
}

std::string_view name_of(WaitReason reason) {
  constexpr std::array<std::string_view, 7> kNames = {"other", "lock",      "sleep", "storage",
                                                      "io",    "condition", "join"};
  return kNames[static_cast<size_t>(reason)];
}

}  // namespace footfall
