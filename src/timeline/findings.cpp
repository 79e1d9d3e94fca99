#include "timeline/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "base/text.h"
#include "output/text_layout.h"
#include "timeline/labels.h"
#include "timeline/wait_phrases.h"
#include "timeline/wait_reasons.h"

namespace footfall {

namespace {

// A problem is a finding if it takes 1/N of the run, and is long enough to be no accident.
constexpr uint64_t kFindingShare = 5;
constexpr uint64_t kLeastFindingNanoseconds = 10'000'000;
constexpr size_t kMostFindingsOfKind = 3;
constexpr uint64_t kLeastParallelNanoseconds = 20'000'000;
constexpr uint64_t kLeastPolls = 20;
constexpr uint64_t kLongestPollNanoseconds = 20'000'000;
constexpr uint64_t kRestlessPollNanoseconds = 2'000'000;
constexpr uint64_t kLeastRepeatedCalls = 5000;
constexpr uint64_t kUsualCallNanoseconds = 1000;

template <class Key>
Key heaviest(const std::map<Key, uint64_t>& weights) {
  const auto most =
      std::ranges::max_element(weights, {}, [](const auto& one) { return one.second; });
  return most != weights.end() ? most->first : Key{};
}

class TimelineFindings {
 public:
  TimelineFindings(const FindingEvidence& evidence, TimelineReport& timeline)
      : evidence_(evidence), timeline_(timeline) {
    for (const TimelineThread& thread : timeline.threads) on_cpu_ns_ += thread.time.on_cpu_ns;
  }

  void find_all() {
    find_locks();
    find_oversubscription();
    find_repeated_calls();
    if (evidence_.is_one_program) {
      for (uint32_t row = 0; row < timeline_.waits.size(); ++row) {
        if (is_sleep(timeline_.waits[row])) judge_sleep(row);
        if (timeline_.waits[row].reason == WaitReason::kStorage) judge_storage(row);
      }
      // Threads that take turns at a lock, or that poll, only seem to work side by side.
      if (std::ranges::none_of(timeline_.findings, [](const TimelineFinding& finding) {
            return finding.kind == "lock-contention" || finding.kind == "polling";
          }))
        find_serial_phases();
      timeline_.summary = summary() + competition();
    }
    std::ranges::stable_sort(timeline_.findings, std::greater<>(), &TimelineFinding::cost_ns);
  }

 private:
  bool is_large(uint64_t time) const {
    return time >= kLeastFindingNanoseconds && time >= run_ns_ / kFindingShare;
  }

  void add(std::string_view kind, std::string message, uint64_t cost, uint32_t wait = kNoRow) {
    if (std::ranges::count(timeline_.findings, kind, &TimelineFinding::kind) <
        static_cast<ptrdiff_t>(kMostFindingsOfKind))
      timeline_.findings.push_back({kind, std::move(message), cost, wait});
  }

  std::string name(uint32_t text) const { return text != 0 ? timeline_.texts[text] : "a thread"; }

  // The time by which a wait held the whole program up.
  uint64_t held_ns(const Wait& wait) const {
    if (!timeline_.critical_path.empty()) return wait.critical_ns;
    return wait.stalled_ns / wait.threads.size();
  }

  std::string held_phrase(const Wait& wait) const {
    return fmt::format(timeline_.critical_path.empty()
                           ? fmt::runtime("Nothing else in the program runs during {} of the run.")
                           : fmt::runtime("That is {} of the critical path."),
                       percent(held_ns(wait), run_ns_));
  }

  // A thread that only ticks in the background is neither a process's first nor does much work.
  bool is_of_working_thread(const Wait& wait) const {
    uint64_t on_cpu = 0;
    for (const uint32_t thread : wait.threads) {
      const TimelineThread& row = timeline_.threads[thread];
      if (row.tid == row.pid) return true;
      on_cpu += row.time.on_cpu_ns;
    }
    return on_cpu >= on_cpu_ns_ / 10;
  }

  // Waits are for the same lock if they have its address, or else if one function makes them.
  void find_locks() {
    std::map<std::tuple<uint64_t, uint32_t, bool>, std::vector<uint32_t>> groups;
    std::vector<const std::vector<uint32_t>*> order;
    for (uint32_t row = 0; row < timeline_.waits.size(); ++row) {
      const Wait& wait = timeline_.waits[row];
      if (wait.reason != WaitReason::kLock) continue;
      const bool is_python = waits_for_python(timeline_, wait.stack);
      const uint32_t function = timeline_.stacks[wait.stack].function;
      std::vector<uint32_t>& rows = groups[{wait.mutex,
                                            wait.mutex != 0 || is_python ? 0
                                            : function != 0              ? function
                                                                         : wait.thread_name,
                                            is_python}];
      if (rows.empty()) order.push_back(&rows);
      rows.push_back(row);
    }
    for (const std::vector<uint32_t>* rows : order) judge_lock(*rows);
  }

  void judge_lock(const std::vector<uint32_t>& rows) {
    uint64_t blocked = 0;
    std::set<uint32_t> threads;
    std::vector<Activity> holder;
    for (const uint32_t row : rows) {
      const Wait& wait = timeline_.waits[row];
      blocked += wait.blocked_ns;
      threads.insert(wait.threads.begin(), wait.threads.end());
      holder.insert(holder.end(), wait.holder.begin(), wait.holder.end());
    }
    // With more threads than cores, some wait for a lock whose holder has merely been preempted.
    uint64_t life = 0;
    for (const uint32_t thread : threads) life += timeline_.threads[thread].time.known_ns();
    if (!is_large(blocked) || blocked < life / 10) return;
    const Wait& first = timeline_.waits[rows[0]];
    const std::string sum = fmt::format(
        "{} {} blocked for {} in all, in a run of {}", counted(threads.size(), "thread"),
        threads.size() > 1 ? "are" : "is", rough_time(blocked), rough_time(run_ns_));
    std::string message;
    if (waits_for_python(timeline_, first.stack)) {
      message = "Python's threads take turns at its global interpreter lock: " + sum +
                ". Only one runs Python code at a time, so use processes, or a library that "
                "releases the lock while it works.";
    } else {
      const bool lacks_samples =
          !holder.empty() && holder[0].state == ThreadState::kRunning && holder[0].stack == 0;
      // Without a source line, the callers tell which lock it is.
      const std::string callers =
          timeline_.stacks[first.stack].line == 0 ? callers_label(timeline_, first.stack) : "";
      message = fmt::format(
          "{}{} waits for a lock: {}. {}{}Hold the lock for less time, or split it.",
          wait_label(timeline_, first), callers.empty() ? "" : ", called from " + callers + ",",
          sum, holder.empty() ? "" : "Its holder " + activities_phrase(timeline_, holder) + ". ",
          lacks_samples ? "`record --timeline --samples` shows where it runs. " : "");
    }
    add("lock-contention", std::move(message), blocked, rows[0]);
  }

  // Many runtimes sleep by waiting for a condition until a timer's interrupt ends the wait.
  bool is_sleep(const Wait& wait) const {
    return wait.reason == WaitReason::kSleep ||
           (wait.reason == WaitReason::kCondition && is_large(wait.critical_ns) &&
            !wait.wakers.empty() && timeline_.texts[wait.wakers[0].name].starts_with('['));
  }

  void judge_sleep(uint32_t row) {
    const Wait& wait = timeline_.waits[row];
    if (!is_large(wait.blocked_ns) || wait.count == 0) return;
    const uint64_t each = wait.blocked_ns / wait.count;
    const bool holds_up =
        is_large(held_ns(wait)) && (!timeline_.critical_path.empty() || is_of_working_thread(wait));
    const bool is_repeated = wait.count >= kLeastPolls && each <= kLongestPollNanoseconds;
    const std::string label = wait_label(timeline_, wait);
    if (is_repeated &&
        (holds_up || each <= kRestlessPollNanoseconds || is_of_working_thread(wait))) {
      add("polling",
          fmt::format("{} sleeps {} times, for {} each and {} in all. {}If it is polling for "
                      "something, block on that instead, as with a condition variable or poll(); "
                      "otherwise sleep less.",
                      label, with_commas(wait.count), rough_time(each), rough_time(wait.blocked_ns),
                      holds_up ? held_phrase(wait) + " " : ""),
          std::max(held_ns(wait), run_ns_ / kFindingShare), row);
    } else if (holds_up) {
      add("sleeping",
          fmt::format("{} sleeps for {}. {} Wait for the event that the sleep stands in for, or "
                      "do other work meanwhile.",
                      label, rough_time(wait.blocked_ns), held_phrase(wait)),
          held_ns(wait), row);
    }
  }

  void judge_storage(uint32_t row) {
    const Wait& wait = timeline_.waits[row];
    if (!is_large(held_ns(wait))) return;
    add("storage",
        fmt::format("{} waits for storage in {}: {} for {} in all. {} Batch the requests, overlap "
                    "them with work, or use a faster device.",
                    wait_label(timeline_, wait), timeline_.texts[wait.system_call],
                    counted(wait.count, "time"), rough_time(wait.blocked_ns), held_phrase(wait)),
        held_ns(wait), row);
  }

  void find_oversubscription() {
    const std::vector<uint64_t>& times = evidence_.parallelism.times();
    const size_t cores = timeline_.cpus.size();
    uint64_t crowded = 0;
    double thread_ns = 0;
    for (size_t active = std::max<size_t>(2 * cores, cores + 2); active < times.size(); ++active) {
      crowded += times[active];
      thread_ns += static_cast<double>(active) * static_cast<double>(times[active]);
    }
    if (!is_large(crowded)) return;
    uint64_t runnable = 0;
    for (const TimelineThread& thread : timeline_.threads) runnable += thread.time.runnable_ns;
    add("oversubscription",
        fmt::format("There are more runnable threads than cores: for {} of the run, {:.1f} threads "
                    "on average compete for {}, and they wait {} for one in all. Start about as "
                    "many threads or jobs as there are cores, or give the program more.",
                    percent(crowded, run_ns_), thread_ns / static_cast<double>(crowded),
                    counted(cores, "core"), rough_time(runnable)),
        crowded / 4);
  }

  // In a build, a compiler's driver has a clearer command than the compiler that it starts.
  std::string job_of(uint32_t thread) const {
    constexpr size_t kMostCommandColumns = 100;
    const std::vector<TimelineProcess>& all = timeline_.processes;
    const auto found = std::ranges::find(all, timeline_.threads[thread].pid, &TimelineProcess::pid);
    if (found == all.end() || found->parent == kNoRow) return "";
    const auto length = [](const TimelineProcess& one) { return one.end_ns - one.start_ns; };
    const TimelineProcess& parent = all[found->parent];
    const bool is_driver = parent.parent != kNoRow && length(parent) < length(*found) * 3 / 2;
    return ", in `" + fit(command_label(is_driver ? parent : *found), kMostCommandColumns) + "`";
  }

  void find_serial_phases() {
    const std::vector<uint64_t>& times = evidence_.parallelism.times();
    const SerialPhases& phases = evidence_.parallelism.serial_phases();
    if (times.size() < 3 || timeline_.cpus.size() < 2) return;
    const uint64_t parallel = std::accumulate(times.begin() + 2, times.end(), uint64_t{0});
    if (phases.total_ns < run_ns_ / 3 ||
        parallel < std::max(run_ns_ / 10, kLeastParallelNanoseconds))
      return;
    std::map<std::string, uint64_t> functions;
    for (const auto& [stack, samples] : phases.stacks)
      functions[stack_label(timeline_, stack)] += samples;
    add("serial-phase",
        fmt::format("Only one thread works for {} of the run, although the rest of it is parallel: "
                    "mostly {}{}. {} lasts {}, from {} after the start{}. Share that work out, or "
                    "overlap it with the rest.",
                    percent(phases.total_ns, run_ns_), name(heaviest(phases.names)),
                    functions.empty() ? "" : ", in " + heaviest(functions),
                    phases.count > 1 ? fmt::format("The longest of {} such phases", phases.count)
                                     : "That phase",
                    rough_time(phases.longest.length_ns),
                    rough_time(phases.longest.start_ns - timeline_.first_ns),
                    job_of(phases.longest.thread)),
        phases.total_ns / 2);
    timeline_.findings.back().longest = phases.longest;
  }

  // The function from which a thread's samples most often lead into one of the calls.
  std::string caller_of(uint32_t thread_name, const RepeatedCalls::Sums& sums) const {
    std::map<uint32_t, uint64_t> functions;
    for (const Activity& sampled : timeline_.sampled_stacks) {
      const TimelineStack& stack = timeline_.stacks[sampled.stack];
      if (sampled.name != thread_name || stack.function == 0) continue;
      const auto is_call = [&](uint32_t frame) {
        return std::ranges::any_of(sums.calls, [&](const auto& call) {
          return timeline_.texts[frame].ends_with(timeline_.texts[call.first]);
        });
      };
      if (std::ranges::any_of(stack.frames, is_call)) functions[stack.function] += sampled.ns;
    }
    return name(functions.empty() ? thread_name : heaviest(functions));
  }

  void find_repeated_calls() {
    // On a busy machine, waiting for a core makes the run longer and the calls no dearer.
    const uint64_t uncontested_ns =
        evidence_.is_one_program ? std::min(run_ns_, on_cpu_ns_ + evidence_.parallelism.times()[0])
                                 : run_ns_;
    for (const auto& [key, sums] : evidence_.repeated_calls.all()) {
      // The time between a call's events leaves out entering and leaving the kernel.
      const uint64_t cost =
          std::min(run_ns_, std::max(sums.time_ns, sums.count * kUsualCallNanoseconds));
      if (sums.count < kLeastRepeatedCalls || cost < uncontested_ns / kFindingShare) continue;
      std::vector<std::string> calls;
      for (const auto& [call, count] : sums.calls) {
        if (count >= sums.count / 10) calls.push_back(timeline_.texts[call]);
      }
      const std::string start = fmt::format("{} makes {} calls of {} in quick succession",
                                            caller_of(key.thread_name, sums),
                                            with_commas(sums.count), fmt::join(calls, " and "));
      const std::string time =
          sums.time_ns > 0 ? " They take " + rough_time(sums.time_ns) + "." : "";
      if (key.is_polling) {
        add("polling",
            fmt::format("{}, which find nothing to do.{} Block until there is something.", start,
                        time),
            cost);
      } else {
        add("small-io",
            fmt::format(
                "{}, which move {} each on average.{} Use a buffer, so that each call moves "
                "some kilobytes.",
                start, counted((sums.bytes + sums.count / 2) / sums.count, "byte"), time),
            cost);
      }
    }
  }

  // Threads that wait for a core, and not because there are too many of them.
  std::string competition() const {
    uint64_t unexplained = 0;
    for (const TimelineThread& thread : timeline_.threads) unexplained += thread.time.runnable_ns;
    const std::vector<uint64_t>& times = evidence_.parallelism.times();
    for (size_t active = timeline_.cpus.size(); active < times.size(); ++active)
      unexplained -= std::min(unexplained, (active - timeline_.cpus.size()) * times[active]);
    if (on_cpu_ns_ == 0 || !is_large(unexplained) || unexplained < on_cpu_ns_ / 2) return "";
    return " Its threads wait " + rough_time(unexplained) +
           " for cores that they do not use themselves, so other programs may be slowing it.";
  }

  std::string summary() const {
    if (on_cpu_ns_ == 0 || run_ns_ == 0) return "";
    std::map<std::string, uint64_t> programs;
    for (const TimelineProcess& process : timeline_.processes)
      programs[process.name] += process.time.on_cpu_ns;
    std::string text =
        fmt::format("In {}, the program keeps {:.2f} cores busy on average", rough_time(run_ns_),
                    static_cast<double>(on_cpu_ns_) / static_cast<double>(run_ns_));
    if (programs.size() > 1) {
      const std::string busiest = heaviest(programs);
      const size_t runs = std::ranges::count(timeline_.processes, busiest, &TimelineProcess::name);
      text += fmt::format(", and {} of that is {}{}", percent(programs[busiest], on_cpu_ns_),
                          runs > 1 ? counted(runs, "process") + " of " : "", busiest);
    }
    if (!timeline_.critical_path.empty())
      return text + ". Its critical path " + activities_phrase(timeline_, timeline_.critical_path) +
             ".";
    const uint64_t stalled = evidence_.parallelism.times()[0];
    if (stalled < run_ns_ / 100) return text + ".";
    return text + ". All of its threads are blocked for " + percent(stalled, run_ns_) +
           " of the time.";
  }

  const FindingEvidence& evidence_;
  TimelineReport& timeline_;
  uint64_t run_ns_ = timeline_.last_ns - timeline_.first_ns;
  uint64_t on_cpu_ns_ = 0;
};

}  // namespace

void add_findings(const FindingEvidence& evidence, TimelineReport& timeline) {
  TimelineFindings(evidence, timeline).find_all();
}

}  // namespace footfall
