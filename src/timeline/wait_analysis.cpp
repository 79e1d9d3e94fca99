#include "timeline/wait_analysis.h"

#include <cstdlib>

#include "timeline/wait_reasons.h"

namespace footfall {

namespace {

// A waker's stack is taken within microseconds of its wake-up.
constexpr int64_t kMostWakerStackDelay = 1'000'000;
constexpr uint64_t kIdleShare = 10;  // A wait is idle if under 1/N of it is on the critical path.
constexpr uint64_t kNamedFunctionShare = 5;  // 1/N

}  // namespace

WaitAnalysis::Thread& WaitAnalysis::thread_of(uint32_t thread) {
  if (thread >= threads_.size()) threads_.resize(thread + size_t{1});
  return threads_[thread];
}

void WaitAnalysis::follow(const Scheduler::Change& change) {
  Thread& one = thread_of(change.thread);
  // Without wake-ups, the change that ends a wait is also the one that runs the thread.
  if (change.from != ThreadState::kBlocked) complete_wait(one);
  paths_.follow(change);
  holders_.follow(change);
  parallelism_.follow(change);
  if (change.to == ThreadState::kBlocked) one.stalled_ns = parallelism_.stalled_ns(change.time);
  if (change.to != ThreadState::kRunning) return;
  complete_wait(one);
  one = {};
}

void WaitAnalysis::add(const Scheduler::EndedWait& wait, uint32_t calls) {
  Thread& one = thread_of(wait.thread);
  one.wait = wait;
  one.name = builder_.name_of(wait.thread);
  one.calls = calls;
  one.stalled_ns = parallelism_.stalled_ns(wait.end) - one.stalled_ns;
}

void WaitAnalysis::complete_wait(Thread& one) {
  if (!one.wait) return;
  Scheduler::EndedWait wait = *one.wait;
  one.wait.reset();
  const uint64_t length = builder_.length(wait.start, wait.end);
  if (length == 0) return;
  if (wait.mutex == 0) wait.mutex = one.mutex;
  const uint32_t number =
      table_.cell_of({one.name, WaitTable::length_class(wait.end - wait.start), one.calls,
                      one.stack, wait.cause.system_call, wait.mutex != 0});
  WaitTable::Cell& cell = table_.cell(number);
  cell.blocked_ns += length;
  ++cell.count;
  cell.stalled_ns += std::min(one.stalled_ns, length);
  cell.threads.insert(wait.thread);
  if (length > cell.longest.length_ns) {
    cell.longest = {builder_.clipped(wait.start), length, wait.thread};
    cell.mutex = wait.mutex;
  }
  const bool has_waker_stack =
      one.waker == wait.waker && std::abs(one.woken_at - wait.end) < kMostWakerStackDelay;
  if (wait.cause.waker != 0)
    cell.wakers[{wait.cause.waker, has_waker_stack ? one.waker_stack : 0}] += length;
  if (cell.reason == WaitReason::kLock) holders_.credit(wait, cell.holder);
  holders_.add_wait(wait, number, cell.reason);
  paths_.add_wait(wait, number, cell.reason == WaitReason::kLock);
}

void WaitAnalysis::end_thread(uint32_t thread) {
  paths_.end_thread(thread);
  holders_.end_thread(thread);
}

void WaitAnalysis::add_stack(uint32_t thread, const TimelineEvent& event, uint32_t holder) {
  Thread& one = thread_of(thread);
  // A probe may follow the kernel's own copy, which has all the registers.
  if (one.stack == 0) one.stack = builder_.stack(event.text);
  one.system_call = builder_.text(event.detail);
  one.mutex = event.address;
  if (holder != kNoRow) holders_.note_owner(thread, event.address, holder, event.time_ns);
}

void WaitAnalysis::add_waker_stack(uint32_t thread, const TimelineEvent& event, uint32_t waker) {
  Thread& one = thread_of(thread);
  one.waker = waker;
  one.waker_stack = builder_.stack(event.text);
  one.woken_at = event.time_ns;
}

void WaitAnalysis::add_sample(uint32_t thread, uint32_t stack, const TimelineEvent& event) {
  const uint64_t period = std::min<uint64_t>(event.bytes, INT32_MAX);
  holders_.add_sample(thread, stack, event.time_ns, period);
  if (!builder_.holds(event.time_ns)) return;
  paths_.add_sample(thread, stack, event.time_ns, period);
  parallelism_.add_sample(stack, event.time_ns);
  samples_[{ThreadState::kRunning, builder_.name_of(thread), stack}] += period;
}

void WaitAnalysis::end_region(uint32_t thread, uint32_t region, int64_t start, int64_t end) {
  if (region != kNoRow && region >= region_paths_.size()) region_paths_.resize(region + size_t{1});
  paths_.end_region(thread, start, end, region != kNoRow ? &region_paths_[region] : nullptr);
}

// A function that has many of the samples on the path takes its part of its threads' running time.
std::vector<Activity> WaitAnalysis::activities_of(const CriticalPaths::Path& path) const {
  struct Sampled {
    uint32_t stack = 0;
    uint64_t ns = 0;
  };
  std::map<std::pair<uint32_t, uint32_t>, Sampled> functions;  // by the threads' name and function
  std::map<uint32_t, uint64_t> all_sampled;                    // by the threads' name
  for (const auto& [step, time] : path.asides) {
    if (step.state != ThreadState::kRunning) continue;
    all_sampled[step.name] += time;
    if (const uint32_t function = builder_.report.stacks[step.what].function; function != 0)
      functions.try_emplace({step.name, function}, Sampled{step.what}).first->second.ns += time;
  }
  StepTimes steps = path.steps;
  for (const auto& [key, sampled] : functions) {
    const auto running = path.steps.find({ThreadState::kRunning, key.first});
    if (running == path.steps.end()) continue;
    const uint64_t whole = std::max(running->second, all_sampled[key.first]);
    if (sampled.ns < whole / kNamedFunctionShare) continue;
    const double share = static_cast<double>(sampled.ns) / static_cast<double>(whole);
    const auto part = static_cast<uint64_t>(share * static_cast<double>(running->second));
    steps[running->first] -= part;
    steps[{ThreadState::kRunning, key.first, sampled.stack}] = part;
  }
  return table_.activities_of(steps);
}

// A thread that waits for another of the program's threads, or for a request while others work, is
// idle. The critical path tells that exactly. Without it, a wait counts if the whole program stood
// still for half of it, or for nearly all of it if its threads do little work.
void WaitAnalysis::judge_waits() {
  TimelineReport& report = builder_.report;
  uint64_t on_cpu_ns = 0;
  for (const TimelineThread& thread : report.threads) on_cpu_ns += thread.time.on_cpu_ns;
  for (Wait& wait : report.waits) {
    // A holder's wait without a stack may turn out to have been for a lock, which it then lacked.
    std::erase_if(wait.holder, [&](const Activity& activity) {
      return activity.wait != kNoRow && report.waits[activity.wait].reason == WaitReason::kLock;
    });
    LockHolders::split_running(wait.holder);
    if (wait.reason == WaitReason::kLock || wait.reason == WaitReason::kStorage) continue;
    if (!report.critical_path.empty()) {
      wait.is_idle = wait.critical_ns < wait.blocked_ns / kIdleShare;
      continue;
    }
    // A whole machine never stands still. Its kernel's own threads wait in no system call.
    if (!builder_.is_one_program()) {
      wait.is_idle = wait.reason != WaitReason::kOther || wait.system_call == 0;
      continue;
    }
    uint64_t own_ns = 0;
    for (const uint32_t thread : wait.threads) own_ns += report.threads[thread].time.on_cpu_ns;
    const bool is_in_background = wait.reason == WaitReason::kIo && own_ns < on_cpu_ns / kIdleShare;
    wait.is_idle =
        wait.reason == WaitReason::kJoin || wait.reason == WaitReason::kCondition ||
        wait.blocked_ns - wait.stalled_ns > wait.blocked_ns / (is_in_background ? kIdleShare : 2);
  }
}

void WaitAnalysis::finish(bool has_wakeups) {
  TimelineReport& report = builder_.report;
  for (Thread& one : threads_) complete_wait(one);
  parallelism_.finish();
  const CriticalPaths::Path path =
      has_wakeups && builder_.is_one_program() ? paths_.of_run() : CriticalPaths::Path{};
  for (const StepTimes* steps : {&path.steps, &path.asides}) {
    for (const auto& [step, time] : *steps) {
      if (step.state == ThreadState::kBlocked) table_.cell(step.what).critical_ns += time;
    }
  }
  table_.finish();
  see_through_wait_wrappers(report);
  report.critical_path = activities_of(path);
  report.sampled_stacks = table_.activities_of(samples_);
  for (size_t region = 0; has_wakeups && region < region_paths_.size(); ++region)
    report.regions[region].critical_path = activities_of(region_paths_[region]);
  judge_waits();
}

}  // namespace footfall
