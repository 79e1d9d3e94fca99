#include "timeline/analysis.h"

#include <utility>

#include "timeline/findings.h"

namespace footfall {

TimelineAnalysis::TimelineAnalysis(Options options, NameFinder find_name)
    : options_(options),
      builder_(options.keeps_slices, options.choice),
      scheduler_(builder_, *this),
      waits_(builder_),
      repeated_(builder_),
      processes_(builder_),
      calls_(builder_, scheduler_, waits_),
      sampled_(builder_),
      names_(std::move(find_name)) {}

uint32_t TimelineAnalysis::host(const std::string& name) {
  std::vector<std::string>& hosts = builder_.report.hosts;
  const size_t number = std::ranges::find(hosts, name) - hosts.begin();
  if (number == hosts.size()) hosts.push_back(name);
  user_spaces_.resize(hosts.size());
  return number;
}

CodeNames::Process TimelineAnalysis::process_of(uint32_t thread) const {
  const TimelineThread& row = builder_.report.threads[thread];
  return {row.host, row.pid.value_or(0)};
}

uint32_t TimelineAnalysis::region_row(std::string_view name) {
  std::vector<TimelineFunction>& regions = builder_.report.regions;
  const auto [found, is_new] = regions_.try_emplace(builder_.text(name), regions.size());
  if (is_new) regions.emplace_back().function.name = name;
  return found->second;
}

void TimelineAnalysis::add(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  TimelineReport& report = builder_.report;
  if (event.kind == kGapStart || event.kind == kGapEnd)
    return event.is_user ? follow_user_gap(event) : scheduler_.add(event);
  if (!std::exchange(has_begun_, true)) {
    report.first_ns = report.last_ns = builder_.since =
        event.time_ns + options_.since_ns.value_or(0);
    if (options_.until_ns) builder_.until = event.time_ns + *options_.until_ns;
  }
  report.last_ns = std::max(report.last_ns, builder_.clipped(event.time_ns));
  if (event.is_user) return add_user_event(event);
  report.events += builder_.holds(event.time_ns) && scheduler_.concerns_choice(event) ? 1 : 0;
  event.kind >= kWaitStack ? add_snapshot(event) : add_kernel_event(event);
}

void TimelineAnalysis::add_kernel_event(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  scheduler_.add(event);
  if (event.kind != kFork && event.kind != kExec) return;
  const uint32_t thread = scheduler_.running_thread(event);
  if (event.kind == kFork) {
    if (event.subject_pid == event.subject)
      names_.fork({event.host, event.subject}, process_of(thread));
    return processes_.fork(thread, scheduler_.known_thread(event.host, event.subject),
                           event.time_ns);
  }
  calls_.end_thread(thread, event.time_ns);
  if (builder_.report.threads[thread].pid) names_.exec(process_of(thread));
  processes_.exec(thread, event);
}

void TimelineAnalysis::add_snapshot(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  const auto row_of = [&](uint32_t tid) { return scheduler_.known_thread(event.host, tid); };
  const uint32_t thread = row_of(event.subject);
  if (thread == kNoRow) return;
  if (event.kind == kCommand) {
    const std::string& call = builder_.report.texts[scheduler_.system_call_of(thread)];
    return processes_.set_command(thread, event, call.starts_with("execve"));
  }
  if (!builder_.chooses(thread)) return;
  if (event.kind == kWaitStack) {
    waits_.add_stack(thread, event, event.address != 0 ? row_of(event.next) : kNoRow);
  } else if (event.kind == kWakerStack) {
    waits_.add_waker_stack(thread, event, row_of(event.tid.value_or(0)));
  } else {
    repeated_.add_counted(thread, event);
  }
}

void TimelineAnalysis::waited(const Scheduler::EndedWait& ended) {
  Scheduler::EndedWait wait = ended;
  WaitCause& cause = wait.cause;
  if (cause.system_call == 0) cause.system_call = waits_.probed_call(wait.thread);
  builder_.add_slice(Slice::Kind::kBlocked, wait.thread, wait.start, wait.end, cause.system_call,
                     cause.waker);
  // Only some waits are probed, so a function's waits go by the kernel's events alone.
  if (const uint64_t length = builder_.length(wait.start, wait.end); length > 0)
    calls_.waited(wait.thread, ended.cause, length);
  waits_.add(wait, calls_.open_calls(wait.thread));
  repeated_.note_block(wait.thread);
}

void TimelineAnalysis::ended(uint32_t thread, int64_t time) {
  calls_.end_thread(thread, time);
  waits_.end_thread(thread);
  processes_.end_thread(thread, time);
}

void TimelineAnalysis::add_user_event(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  TimelineReport& report = builder_.report;
  const int64_t now = event.time_ns;
  const uint64_t counted = builder_.holds(now) ? 1 : 0;
  const uint32_t thread = scheduler_.running_thread(event);
  if (event.kind == kCode || event.kind == kBuildId) names_.add(process_of(thread), event);
  if (!builder_.chooses(thread)) return;
  TimelineThread& row = report.threads[thread];
  report.events += counted;
  row.user_events += event.kind != kSample ? counted : 0;
  if (counted != 0 && event.cpu != kNoCpu) row.cpus.insert(event.cpu);
  contents_.threadless_events += row.tid ? 0 : counted;
  contents_.has_user_code |= event.kind != kSample;
  // In another tracer's trace, the kernel and user-space clocks may be out of step.
  if (contents_.is_own_recording) scheduler_.confirm_running(thread, now);
  UserSpace& space = user_spaces_[event.host];
  const bool has_stack = row.tid && space.open_gaps == 0;

  if (event.kind == kCall) {
    const uint32_t function = names_.number_of(process_of(thread), event);
    if (function == report.functions.size())
      report.functions.emplace_back().function = names_.function(function);
    report.functions[function].calls += counted;
    report.calls += counted;
    if (has_stack) calls_.call(thread, function, event.address, now);
    if (space.open_gaps > 0) contents_.calls_in_gaps += counted;
  } else if (event.kind == kReturn && has_stack) {
    calls_.leave(thread, event.address, now);
  } else if (event.kind == kBeginRegion) {
    const uint32_t region = region_row(event.text);
    report.regions[region].calls += counted;
    if (has_stack) calls_.begin_region(thread, region, now);
  } else if (event.kind == kEndRegion && has_stack) {
    calls_.end_region(thread, region_row(event.text), now);
  } else if (event.kind == kSample) {
    const uint32_t stack = builder_.stack(event.text);
    waits_.add_sample(thread, stack, event);
    if (options_.keeps_slices)
      sampled_.add(thread, stack, event, scheduler_.running_since(thread).value_or(now));
  } else if (event.kind == kMark && counted != 0) {
    const uint32_t name = builder_.text(event.text);
    ++report.marks[name];
    builder_.add_slice(Slice::Kind::kMark, thread, now, now, name, builder_.text(event.detail));
  }
}

// Any thread may have lost events in the gap, so all of the host's open calls are ended.
void TimelineAnalysis::follow_user_gap(const TimelineEvent& event) {
  UserSpace& space = user_spaces_[event.host];
  if (event.kind == TimelineEvent::Kind::kGapEnd) {
    if (--space.open_gaps == 0) builder_.add_gap(kNoRow, space.gap_start, event.time_ns);
  } else if (space.open_gaps++ == 0) {
    space.gap_start = event.time_ns;
    const size_t cut = calls_.end_host(event.host, event.time_ns);
    if (event.time_ns < builder_.until) contents_.calls_in_gaps += cut;
  }
}

TimelineReport TimelineAnalysis::finish(Losses& losses) {
  using enum TimelineEvent::Kind;
  TimelineReport& report = builder_.report;
  for (size_t host = 0; host < user_spaces_.size(); ++host) {
    contents_.open_calls += calls_.end_host(host, report.last_ns);
    if (const UserSpace& space = user_spaces_[host]; space.open_gaps > 0)
      builder_.add_gap(kNoRow, space.gap_start, report.last_ns);
  }
  sampled_.finish();
  scheduler_.finish(losses);
  calls_.note_losses(losses);
  contents_.has_switches = scheduler_.has_seen(kSwitch);
  contents_.has_every_thread = report.has_every_thread;
  contents_.has_wakeups = scheduler_.has_seen(kWaking) || scheduler_.has_seen(kWoken);
  contents_.has_system_calls = scheduler_.has_seen(kSyscallEnter);
  contents_.has_unmapped_code = names_.has_unmapped_code();
  waits_.finish(contents_.has_wakeups);
  processes_.finish();
  add_findings({waits_.parallelism(), repeated_, builder_.is_one_program()}, report);
  for (const Wait& wait : report.waits) {
    contents_.blocked_ns += wait.blocked_ns;
    contents_.estimated_ns += wait.estimated_ns;
    contents_.stackless_ns += wait.stack == 0 ? wait.blocked_ns : 0;
  }
  contents_.has_critical_path = !report.critical_path.empty();
  report.notes = advice_on(contents_);
  if (builder_.is_narrowed()) report.has_every_thread = false;
  return std::move(report);
}

}  // namespace footfall
