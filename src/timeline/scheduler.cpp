#include "timeline/scheduler.h"

#include <utility>

namespace footfall {

namespace {

using EventType = TimelineEvent::Kind;

constexpr size_t kMostNestedInterrupts = 8;

}  // namespace

Scheduler::Host& Scheduler::host_of(const TimelineEvent& event) {
  if (event.host >= hosts_.size()) hosts_.resize(event.host + size_t{1});
  return hosts_[event.host];
}

uint32_t Scheduler::cpu_row(const TimelineEvent& event) {
  if (event.cpu == kNoCpu) return kNoRow;
  const auto [found, added] = host_of(event).cpus.try_emplace(event.cpu, cpus_.size());
  if (added) {
    cpus_.emplace_back();
    builder_.report.cpus.push_back({event.host, event.cpu, 0, 0, 0, {}});
  }
  return found->second;
}

uint32_t Scheduler::new_thread(uint32_t host, std::optional<uint32_t> tid) {
  threads_.emplace_back();
  TimelineThread& row = builder_.report.threads.emplace_back();
  row.host = host;
  row.tid = tid;
  return threads_.size() - 1;
}

uint32_t Scheduler::thread_row(const TimelineEvent& event, uint32_t tid, std::string_view name) {
  const auto [found, added] = host_of(event).threads.try_emplace(tid);
  if (added) found->second = new_thread(event.host, tid);
  std::string& known = builder_.report.threads[found->second].name;
  if (!name.empty() && known != name && (known.empty() || event.time_ns <= builder_.until))
    known = name;
  return found->second;
}

uint32_t Scheduler::running_thread(const TimelineEvent& event) {
  Host& host = host_of(event);
  const uint32_t cpu = cpu_row(event);
  uint32_t thread = cpu != kNoRow && cpus_[cpu].tid ? cpus_[cpu].thread : kNoRow;
  if (event.tid.value_or(0) != 0) {
    const uint32_t tid = event.tid.value_or(0);
    const bool is_host_tid = thread != kNoRow && builder_.report.threads[thread].tid == tid;
    if (event.is_user && thread != kNoRow && threads_[thread].namespace_tid == tid)
      return host.inner_threads[tid] = thread;
    const auto inner =
        event.is_user && !is_host_tid ? host.inner_threads.find(tid) : host.inner_threads.end();
    if (inner != host.inner_threads.end()) return inner->second;
    // LTTng keeps the name that a thread had at its first event.
    const bool is_named = event.is_user && is_host_tid;
    thread = thread_row(event, tid, is_named ? "" : event.thread_name);
  }
  if (thread == kNoRow)
    return host.unknown_thread != kNoRow
               ? host.unknown_thread
               : host.unknown_thread = new_thread(event.host, std::nullopt);
  std::optional<uint32_t>& pid = builder_.report.threads[thread].pid;
  if (!pid && threads_[thread].namespace_tid == 0) pid = event.pid;
  return thread;
}

uint32_t Scheduler::known_thread(uint32_t host, uint32_t tid) const {
  if (host >= hosts_.size()) return kNoRow;
  const auto found = hosts_[host].threads.find(tid);
  return found != hosts_[host].threads.end() ? found->second : kNoRow;
}

bool Scheduler::concerns_choice(const TimelineEvent& event) const {
  if (!builder_.is_narrowed()) return true;
  const auto chooses = [&](uint32_t tid) {
    return builder_.chooses(known_thread(event.host, tid));
  };
  if (chooses(event.subject) || (event.kind == EventType::kSwitch && chooses(event.next)))
    return true;
  if (event.tid || event.host >= hosts_.size()) return chooses(event.tid.value_or(0));
  const auto cpu = hosts_[event.host].cpus.find(event.cpu);
  return cpu != hosts_[event.host].cpus.end() && builder_.chooses(cpus_[cpu->second].thread);
}

bool Scheduler::is_gapless(uint32_t thread, uint64_t epoch) const {
  return epoch != 0 && epoch == hosts_[builder_.report.threads[thread].host].gapless_epoch();
}

void Scheduler::confirm_running(uint32_t thread, int64_t time) {
  const Thread& one = threads_[thread];
  if (one.state == State::kRunning || one.state == State::kUnknown ||
      !is_gapless(thread, one.epoch))
    return;
  forget_state(thread, time);
  ++missed_switches_;
  ++hosts_[builder_.report.threads[thread].host].epoch;
}

Scheduler::Reading Scheduler::read(uint32_t thread, int64_t time) const {
  const Thread& state = threads_[thread];
  const TimelineThread& row = builder_.report.threads[thread];
  Reading reading{row.time, hosts_[row.host].gapless_epoch()};
  if (state.state == State::kRunning) {
    reading.time.on_cpu_ns += builder_.length(state.since, time);
  } else if (state.state != State::kUnknown && is_gapless(thread, state.epoch)) {
    (state.state == State::kBlocked ? reading.time.blocked_ns : reading.time.runnable_ns) +=
        builder_.length(state.since, time);
  }
  return reading;
}

void Scheduler::forget_state(uint32_t thread, int64_t time) {
  threads_[thread].state = State::kUnknown;
  enter(thread, State::kUnknown, time);
}

void Scheduler::enter(uint32_t thread, State state, int64_t time, uint32_t waker) {
  Thread& one = threads_[thread];
  const bool is_known = one.state == State::kRunning || is_gapless(thread, one.epoch);
  if (builder_.chooses(thread))
    listener_.changed(
        {thread, is_known ? one.state : State::kUnknown, state, one.since, time, waker});
  one.state = state;
  one.since = time;
  one.epoch = hosts_[builder_.report.threads[thread].host].gapless_epoch();
  one.waker.reset();
}

void Scheduler::credit_waiting(uint32_t thread, int64_t time, const Waker& waker) {
  const Thread& one = threads_[thread];
  if (one.state == State::kUnknown || one.state == State::kRunning ||
      !is_gapless(thread, one.epoch) || !builder_.chooses(thread))
    return;
  TimeSplit& sums = builder_.report.threads[thread].time;
  const uint64_t length = builder_.length(one.since, time);
  if (one.state == State::kBlocked) {
    sums.blocked_ns += length;
    const uint32_t call = is_gapless(thread, one.call_epoch) ? one.system_call : 0;
    return listener_.waited(
        {thread, one.since, time, {call, waker.text}, waker.thread, call != 0 ? one.mutex : 0});
  }
  sums.runnable_ns += length;
  builder_.add_slice(Slice::Kind::kRunnable, thread, one.since, time, waker.text, waker.thread);
  if (one.waker && builder_.holds(one.since) && builder_.holds(time))
    latencies_.add({one.since, length, thread, waker.text});
}

void Scheduler::switch_threads(const TimelineEvent& event) {
  const uint32_t row = cpu_row(event);
  if (row == kNoRow) return;
  Cpu& cpu = cpus_[row];
  const bool is_gapless = cpu.tid == event.subject;
  if (event.subject == kUntraced || event.next == kUntraced)
    builder_.report.has_every_thread = false;
  if (cpu.tid && !is_gapless) {
    ++missed_switches_;
    ++host_of(event).epoch;
    builder_.add_gap(row, cpu.since, event.time_ns);
    if (cpu.thread != kNoRow && threads_[cpu.thread].cpu == row)
      forget_state(cpu.thread, event.time_ns);
  }
  if (event.subject != kUntraced) switch_out(event, row, is_gapless);
  cpu.tid.reset();
  cpu.thread = kNoRow;
  cpu.interrupts.clear();
  switch_in(event, row);
}

void Scheduler::switch_out(const TimelineEvent& event, uint32_t cpu, bool is_gapless) {
  const int64_t start = cpus_[cpu].since;
  const int64_t now = event.time_ns;
  const uint32_t thread =
      event.subject != 0 ? thread_row(event, event.subject, event.text) : kNoRow;
  if (thread != kNoRow && !builder_.report.threads[thread].pid && event.tid == event.subject)
    builder_.report.threads[thread].pid = event.pid;
  const uint64_t counted = builder_.holds(now) && builder_.chooses(thread) ? 1 : 0;
  TimelineCpu& core = builder_.report.cpus[cpu];
  core.switches += counted;
  if (is_gapless)
    builder_.add_slice(Slice::Kind::kOnCore, cpu, start, now, thread,
                       static_cast<uint32_t>(event.state));
  if (thread == kNoRow) {
    if (is_gapless) core.idle_ns += builder_.length(start, now);
    return;
  }
  if (!builder_.report.has_every_thread) confirm_running(thread, now);
  TimelineThread& row = builder_.report.threads[thread];
  if (is_gapless && builder_.chooses(thread)) {
    builder_.add_busy_time(core, start, now);
    row.time.on_cpu_ns += builder_.length(start, now);
  }
  const bool is_preempted = event.state == TimelineEvent::State::kRunnable;
  row.switches += counted;
  row.preemptions += is_preempted ? counted : 0;
  if (counted != 0) row.cpus.insert(event.cpu);
  threads_[thread].cpu = cpu;
  if (is_preempted) threads_[thread].early_waker.reset();
  const bool is_dead = event.state == TimelineEvent::State::kDead;
  enter(thread, is_dead ? State::kUnknown : is_preempted ? State::kRunnable : State::kBlocked, now);
  if (is_dead) listener_.ended(thread, now);
}

void Scheduler::switch_in(const TimelineEvent& event, uint32_t row) {
  Cpu& cpu = cpus_[row];
  const int64_t now = event.time_ns;
  cpu.since = now;
  if (event.next == kUntraced) return;
  if (cpu.open_gaps == 0) cpu.tid = event.next;
  if (event.next == 0) return;
  const uint32_t thread = cpu.thread = thread_row(event, event.next, event.detail);
  Thread& one = threads_[thread];
  // No wake-up came while the thread was blocked, so use the one that came while it still ran.
  if (one.state == State::kBlocked && one.early_waker) {
    one.state = State::kRunnable;
    one.waker = one.early_waker;
  }
  one.early_waker.reset();
  credit_waiting(thread, now, one.waker.value_or(Waker{}));
  if (builder_.holds(now) && builder_.chooses(thread)) {
    builder_.report.threads[thread].cpus.insert(event.cpu);
    builder_.report.threads[thread].migrations += one.cpu != kNoRow && one.cpu != row ? 1 : 0;
  }
  one.cpu = row;
  enter(thread, cpu.tid ? State::kRunning : State::kUnknown, now);
}

void Scheduler::wake(const TimelineEvent& event) {
  if (event.subject == 0) return;
  const uint32_t thread = thread_row(event, event.subject, event.text);
  Thread& one = threads_[thread];
  const std::optional<Waker> early = std::exchange(one.early_waker, std::nullopt);
  if (one.state == State::kRunnable && is_gapless(thread, one.epoch)) return;

  Waker waker;
  const uint32_t cpu = cpu_row(event);
  if (event.kind == EventType::kWoken && has_seen(EventType::kWaking)) {
    waker = early.value_or(Waker{});
  } else if (cpu != kNoRow && !cpus_[cpu].interrupts.empty()) {
    waker.text =
        builder_.text("[" + builder_.report.texts[cpus_[cpu].interrupts.back().first] + "]");
  } else if (event.is_in_interrupt || (cpu != kNoRow && cpus_[cpu].tid == 0U)) {
    waker.text = builder_.text("[interrupt]");
  } else if (cpu != kNoRow && (cpus_[cpu].tid || event.tid)) {
    waker.thread = running_thread(event);
    waker.text = builder_.text(builder_.report.threads[waker.thread].name);
  }
  if (one.state == State::kRunning) {
    if (event.kind == EventType::kWaking) one.early_waker = waker;
    return;
  }
  credit_waiting(thread, event.time_ns, waker);
  enter(thread, State::kRunnable, event.time_ns, waker.thread);
  one.waker = waker;
}

void Scheduler::describe_thread(const TimelineEvent& event) {
  Host& host = host_of(event);
  const bool is_new = event.kind == EventType::kFork;
  if (const auto old = host.threads.find(event.subject); is_new && old != host.threads.end()) {
    const TimelineThread& row = builder_.report.threads[old->second];
    // The tid has been reused, unless the old row came only from a list of threads.
    if (threads_[old->second].cpu != kNoRow || row.user_events > 0) {
      listener_.ended(old->second, threads_[old->second].since);
      host.threads.erase(old);
    }
  }
  const uint32_t thread = thread_row(event, event.subject, "");
  TimelineThread& row = builder_.report.threads[thread];
  if (is_new || row.name.empty()) row.name = event.text;
  // A list of threads names a thread once for each of its PID namespaces.
  const bool is_inner = event.namespace_tid != 0 && event.namespace_tid != event.subject;
  if (event.subject_pid && (is_new || !row.pid || is_inner)) row.pid = event.subject_pid;
  if (is_inner && threads_[thread].namespace_tid == 0)
    threads_[thread].namespace_tid = event.namespace_tid;
}

void Scheduler::follow_system_call(const TimelineEvent& event) {
  const uint32_t thread = running_thread(event);
  if (!builder_.chooses(thread)) return;
  Thread& one = threads_[thread];
  const int64_t now = event.time_ns;
  const uint32_t name = std::exchange(one.system_call, 0);
  if (event.kind == EventType::kSyscallEnter) {
    const uint32_t text = builder_.text(event.text);
    if (builder_.holds(now)) ++system_calls_[text].calls;
    // rt_sigreturn has no exit event.
    if (!builder_.report.threads[thread].tid || event.text == "rt_sigreturn") return;
    one.system_call = text;
    one.call_start = now;
    one.mutex = event.address;
    one.call_epoch = host_of(event).gapless_epoch();
  } else if (name != 0 && is_gapless(thread, one.call_epoch)) {
    builder_.add_slice(Slice::Kind::kSystemCall, thread, one.call_start, now, name);
    if (!builder_.holds(one.call_start) || !builder_.holds(now)) return;
    SystemCalls& sums = system_calls_[name];
    ++sums.timed_calls;
    sums.total_ns += now - one.call_start;
    sums.max_ns = std::max<uint64_t>(sums.max_ns, now - one.call_start);
    listener_.returned({thread, name, static_cast<uint64_t>(now - one.call_start), event.bytes});
  }
}

// A trace may start inside an interrupt, so an end with no start is ignored.
void Scheduler::follow_interrupt(const TimelineEvent& event) {
  const uint32_t row = cpu_row(event);
  if (row == kNoRow || cpus_[row].open_gaps > 0) return;
  auto& open = cpus_[row].interrupts;
  if (event.kind == EventType::kInterrupt) {
    if (open.size() == kMostNestedInterrupts) open.clear();
    open.emplace_back(builder_.text(event.text), event.time_ns);
  } else if (!open.empty()) {
    if (open.size() == 1)
      builder_.add_slice(Slice::Kind::kInterrupt, row, open[0].second, event.time_ns,
                         open[0].first);
    open.pop_back();
  }
}

void Scheduler::follow_gap(const TimelineEvent& event) {
  Host& host = host_of(event);
  const bool starts = event.kind == EventType::kGapStart;
  cpu_row(event);
  ++host.epoch;
  host.open_gaps += starts ? 1 : -1;
  for (const auto& [number, row] : host.cpus) {
    if (event.cpu != kNoCpu && event.cpu != number) continue;
    Cpu& cpu = cpus_[row];
    if (starts && cpu.open_gaps++ == 0) cpu.gap_start = event.time_ns;
    if (!starts && cpu.open_gaps > 0 && --cpu.open_gaps == 0)
      builder_.add_gap(row, cpu.gap_start, event.time_ns);
    if (cpu.tid && cpu.thread != kNoRow) forget_state(cpu.thread, event.time_ns);
    cpu.tid.reset();
    cpu.interrupts.clear();
  }
}

void Scheduler::add(const TimelineEvent& event) {
  kinds_ |= 1U << static_cast<unsigned>(event.kind);
  switch (event.kind) {
    case EventType::kSwitch:
      return switch_threads(event);
    case EventType::kWaking:
    case EventType::kWoken:
      return wake(event);
    case EventType::kFork:
    case EventType::kKnownThread:
      return describe_thread(event);
    case EventType::kRename:
      if (event.subject != 0 || event.tid)
        thread_row(event, event.subject != 0 ? event.subject : event.tid.value_or(0), event.text);
      return;
    case EventType::kSyscallEnter:
    case EventType::kSyscallExit:
      return follow_system_call(event);
    case EventType::kInterrupt:
    case EventType::kEndInterrupt:
      return follow_interrupt(event);
    case EventType::kGapStart:
    case EventType::kGapEnd:
      return follow_gap(event);
    default:
      return;
  }
}

void Scheduler::finish(Losses& losses) {
  TimelineReport& report = builder_.report;
  for (uint32_t row = 0; row < cpus_.size(); ++row) {
    if (cpus_[row].open_gaps > 0) builder_.add_gap(row, cpus_[row].gap_start, report.last_ns);
  }
  report.wakeups = latencies_.summary();
  for (auto& [name, sums] : system_calls_) {
    sums.name = name;
    report.system_calls.push_back(sums);
  }
  std::ranges::sort(report.system_calls, {},
                    [](const SystemCalls& row) { return std::pair(~row.total_ns, row.name); });
  if (missed_switches_ > 0) {
    losses.add("lost-events",
               "a context switch is missing, so that stretch of its CPU is unknown. If only some "
               "threads were traced, idle time and that of the others may be too long",
               missed_switches_);
  }
}

}  // namespace footfall
