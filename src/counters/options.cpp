#include "counters/options.h"

#include <algorithm>
#include "base/error.h"
#include "base/text.h"
#include "capture/perf/run_counters.h"

namespace footfall {

void add_counting_options(OptionSet& options, CountingOptions& counting) {
  const auto add_events = [&events = counting.events](const std::string& list) {
    const std::vector<std::string> names = split_events(list);
    if (names.empty()) throw UsageError("--event: no event is named");
    for (const std::string& name : names) {
      if (std::ranges::count(name, '/') % 2 != 0)
        throw UsageError("--event: " + excerpt(name) + " lacks its closing slash, as in msr/tsc/");
      if (std::ranges::count(events, name) == 0) events.push_back(name);
    }
  };
  options.add(repeatable({"Counting", "-e,--event", "EVENTS",
                          "The events to count, separated by commas", add_events}));
  options.add(count_option(
      {"Counting", "--repeat", "N", "Run the program N times, and show the mean and the spread"},
      counting.repeat, 1, 1'000'000));
}

}  // namespace footfall
