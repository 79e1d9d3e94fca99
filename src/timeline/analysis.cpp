#include "timeline/analysis.h"

#include <utility>

namespace footfall {

TimelineAnalysis::TimelineAnalysis(Options options, NameFinder find_name)
    : options_(options),
      builder_(options.keeps_slices),
      scheduler_(builder_,
                 {[this](uint32_t thread, WaitCause cause, uint64_t length) {
                    calls_.waited(thread, cause, length);
                  },
                  [this](uint32_t thread, int64_t time) { calls_.end_thread(thread, time); }}),
      calls_(builder_, scheduler_),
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
  report.events += builder_.holds(event.time_ns) ? 1 : 0;
  report.last_ns = std::max(report.last_ns, builder_.clipped(event.time_ns));
  if (event.is_user) return add_user_event(event);

  scheduler_.add(event);
  if (event.kind == kFork && event.subject_pid == event.subject)
    names_.fork({event.host, event.subject}, process_of(scheduler_.running_thread(event)));
  if (event.kind != kExec) return;
  const uint32_t thread = scheduler_.running_thread(event);
  calls_.end_thread(thread, event.time_ns);
  if (report.threads[thread].pid) names_.exec(process_of(thread));
}

void TimelineAnalysis::add_user_event(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  TimelineReport& report = builder_.report;
  const int64_t now = event.time_ns;
  const uint64_t counted = builder_.holds(now) ? 1 : 0;
  const uint32_t thread = scheduler_.running_thread(event);
  TimelineThread& row = report.threads[thread];
  row.user_events += counted;
  if (counted != 0 && event.cpu != kNoCpu) row.cpus.insert(event.cpu);
  contents_.threadless_events += row.tid ? 0 : counted;
  contents_.has_user_code |= event.kind != kSample;
  // In another tracer's trace, the kernel and user-space clocks may be out of step.
  if (contents_.is_own_recording) scheduler_.confirm_running(thread);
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
  } else if (event.kind == kSample && options_.keeps_slices) {
    sampled_.add(thread, event, scheduler_.running_since(thread).value_or(now));
  } else if (event.kind == kCode || event.kind == kBuildId) {
    names_.add(process_of(thread), event);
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
  report.notes = advice_on(contents_);
  return std::move(report);
}

}  // namespace footfall
