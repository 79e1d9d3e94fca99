#include "capture/timeline/thread_filter.h"

#include <utility>

namespace footfall {

const std::string& ThreadFilter::untraced_name(uint32_t tid, int64_t time) {
  constexpr int64_t kFreshNanoseconds = 1'000'000'000;
  if (time - names_cached_at_ > kFreshNanoseconds) {
    untraced_names_.clear();
    names_cached_at_ = time;
  }
  const auto [found, is_new] = untraced_names_.try_emplace(tid);
  if (is_new) found->second = look_up_(tid).name;
  if (found->second.empty()) found->second = "thread " + std::to_string(tid);
  return found->second;
}

// The program's timeline starts at its exec. A thread that calls exec takes its process's id.
void ThreadFilter::switch_in_at_exec(const TimelineEvent& exec) {
  const std::optional<StreamMerger::Running> before = merger_.thread_on(exec.cpu);
  if (std::exchange(has_begun_, true) && (!before || before->tid == exec.tid)) return;
  TimelineEvent event{TimelineEvent::Kind::kSwitch, false, 0, exec.cpu, exec.time_ns};
  event.subject = before ? before->tid : kUntraced;
  event.state = TimelineEvent::State::kDead;
  event.next = exec.tid.value_or(0);
  event.detail = before ? std::string_view() : first_name_;
  pids_.erase(event.subject);
  merger_.add(event);
}

uint32_t ThreadFilter::confirm_switch_in(uint32_t cpu, int64_t time, uint32_t tid) {
  if (const std::optional<StreamMerger::Running> running = merger_.thread_on(cpu))
    return running->tid;
  if (is_followed(tid))
    merger_.add({.kind = TimelineEvent::Kind::kSwitch,
                 .cpu = cpu,
                 .time_ns = time,
                 .subject = kUntraced,
                 .next = tid});
  return tid;
}

void ThreadFilter::add(TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  const uint32_t tid = event.tid.value_or(0);
  if (event.kind == kExec) {
    switch_in_at_exec(event);
    pids_[tid] = tid;
  }
  if (!has_begun_) {
    if (event.kind == kRename) first_name_ = event.text;
    return;
  }
  // The event that created this thread may have been lost.
  if (event.kind == kSyscallEnter && !follows_all_) pids_.try_emplace(tid);
  if (follows_all_ && tid != 0 && !pids_.contains(tid)) pids_[tid] = look_up_(tid).pid;
  if (const auto known = pids_.find(tid); known != pids_.end()) event.pid = known->second;

  if (event.kind == kFork) {
    if (!event.subject_pid) event.subject_pid = event.pid;
    pids_[event.subject] = event.subject_pid;
  } else if (event.kind == kSwitch) {
    if (!is_followed(event.subject)) {
      event.subject = kUntraced;
      event.text = "";
      event.tid.reset();
      event.state = {};
    }
    if (!is_followed(event.next)) {
      event.next = kUntraced;
      event.detail = "";
    }
    if (event.state == TimelineEvent::State::kDead) pids_.erase(event.subject);
    if (event.subject == kUntraced && event.next == kUntraced) return;
  } else if (event.kind == kWaking) {
    if (!is_followed(event.subject)) return;
    event.is_in_interrupt |= tid == 0;
    if (!is_followed(tid) && event.is_in_interrupt) event.tid.reset();
    if (!is_followed(tid) && !event.is_in_interrupt)
      event.thread_name = untraced_name(tid, event.time_ns);
  } else if (!is_followed(tid)) {
    return;
  }
  merger_.add(event);
}

}  // namespace footfall
