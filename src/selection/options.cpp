#include "selection/options.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

// It also takes minutes and hours, as in 5m, 5min or 1.5h.
std::chrono::nanoseconds length_of(const std::string& option, const std::string& value) {
  constexpr int64_t kMostNs = int64_t{1} << 58;
  std::string seconds = value;
  int64_t factor = 1;
  for (const auto& [unit, times] :
       {std::pair("min", 60), std::pair("m", 60), std::pair("h", 3600)}) {
    if (!value.ends_with(unit)) continue;
    seconds = value.substr(0, value.rfind(unit)) + 's';
    factor = times;
  }
  try {
    if (const int64_t ns = time_of(option, seconds); ns > 0 && ns < kMostNs / factor)
      return std::chrono::nanoseconds(ns * factor);
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the message below has the units
  }
  throw UsageError(option + ": " + excerpt(value) +
                   " is not a length of time such as 200ms, 10s or 5m");
}

Option length_option(Option option, std::optional<std::chrono::nanoseconds>& target,
                     WatchPlan& plan) {
  option.take = [name = option.name(), &target, &plan](const std::string& value) {
    target = length_of(name, value);
    plan.words.push_back(name + " " + value);
  };
  return option;
}

Option implying_bursts(Option option, WatchPlan& plan) {
  option.take = [take = option.take, &plan](const std::string& value) {
    if (!std::exchange(plan.is_sampled, true)) plan.words.emplace_back("--quick");
    if (take) take(value);
  };
  return option;
}

}  // namespace

void add_part_options(OptionSet& options, Selection& selection) {
  options.add(
      count_option({kPartOptions, "--skip", "N", "Leave out the first N accesses of each process"},
                   selection.skip));
  options.add(count_option(
      {kPartOptions, "--warmup", "N", "After --skip, simulate N accesses without counting them"},
      selection.warmup));
  options.add(count_option({kPartOptions, "--limit", "N",
                            "After --skip and --warmup, count N accesses and leave out the rest"},
                           selection.limit, 1));
  options.add(flag_option({kPartOptions, "--start-paused", "",
                           "Count nothing until the program calls footfall_recording_start()"},
                          selection.start_paused));
  options.add(
      repeatable({kPartOptions, "--only-function", "NAME",
                  "Count only that function and its callees", [&](const std::string& value) {
                    if (value.empty()) throw UsageError("--only-function: the name is empty");
                    selection.functions.push_back(value);
                  }}));
}

void add_watch_options(OptionSet& options, WatchPlan& plan) {
  options.add({kWatchOptions, "--attach", "PID",
               "Watch a running process until it ends, PROGRAM ends or you press Ctrl-C",
               [&](const std::string& value) {
                 plan.attach = count_of("--attach", value, 1, INT32_MAX);
                 plan.words.emplace_back("--attach");
               }});
  options.add(length_option({kWatchOptions, "--delay", "TIME",
                             "Let the program run natively for this long first, such as 30s or 5m"},
                            plan.delay, plan));
  options.add(length_option({kWatchOptions, "--duration", "TIME",
                             "Stop watching after this long, and let the program run on"},
                            plan.duration, plan));
}

void add_burst_options(OptionSet& options, WatchPlan& plan) {
  constexpr uint64_t kLeastBurst = 1000;
  options.add(implying_bursts(
      {kWatchOptions, "--quick", "", "Sample the run in bursts, at near native speed"}, plan));
  options.add(implying_bursts({kWatchOptions, "--burst", "N",
                               "Give each burst N accesses, of which the first half only warm the "
                               "caches up. Implies --quick",
                               [&](const std::string& value) {
                                 plan.burst_accesses = count_of("--burst", value, kLeastBurst);
                                 plan.words.push_back("--burst " + value);
                               }},
                              plan));
  options.add(implying_bursts(
      length_option({kWatchOptions, "--every", "TIME",
                     "Run natively for this long between two bursts. Implies --quick"},
                    plan.between_bursts, plan),
      plan));
  options.excludes(
      "--quick,--burst,--every", "--skip,--warmup,--limit",
      "{} does not see every access, so {} cannot count them; use --delay and --duration");
  options.excludes("--attach,--delay,--quick,--burst,--every", "--start-paused",
                   "with {}, the markers that {} waits for could pass unseen; SIGUSR1 starts and "
                   "stops watching too");
  options.excludes("--attach", "--stop-at-limit",
                   "footfall never ends a process that it has attached to; with --limit alone, it "
                   "detaches at the limit");
}

void add_filter_options(OptionSet& options, Selection& selection) {
  options.add(count_option({kPartOptions, "--pid", "PID", "Leave out every other process"},
                           selection.pid, 0, UINT32_MAX));
  options.add(count_option({kPartOptions, "--thread", "TID", "Leave out every other thread"},
                           selection.thread, 0, UINT32_MAX));
}

std::vector<std::string> describe(const Selection& selection) {
  std::vector<std::string> words;
  if (selection.start_paused) words.emplace_back("--start-paused");
  if (selection.pid) words.push_back("--pid " + std::to_string(*selection.pid));
  if (selection.thread) words.push_back("--thread " + std::to_string(*selection.thread));
  if (selection.skip > 0) words.push_back("--skip " + std::to_string(selection.skip));
  if (selection.warmup > 0) words.push_back("--warmup " + std::to_string(selection.warmup));
  if (selection.limit) words.push_back("--limit " + std::to_string(*selection.limit));
  for (const std::string& name : selection.functions)
    words.push_back("--only-function " + shell_words({name}));
  return words;
}

}  // namespace footfall
