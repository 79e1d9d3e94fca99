#include "profile/options.h"

#include <footfall/footfall.h>
#include <algorithm>
#include "base/error.h"
#include "base/text.h"
#include "capture/perf/run_counters.h"

namespace footfall {

constexpr const char* kProfileOptions = "Sampled profiles";

void add_profile_options(OptionSet& options, ProfileOptions& profile, InputOptions& input) {
  options.add(
      input.only_for({Use::kSamples}, text_option({kProfileOptions, "-e,--event", "NAME",
                                                   "Report on this sampled event or counter"},
                                                  profile.event)));
  add_binary_options(options, kProfileOptions, input);
  options.add(input.only_for(
      {Use::kXctrace}, choice_option<LeafRule>({kProfileOptions, "--leaf-addresses", "HOW",
                                                "How to treat the innermost addresses of xctrace's "
                                                "stacks: auto (default), keep or correct"},
                                               {"auto", "keep", "correct"}, input.leaves)));
}

void add_annotate_option(OptionSet& options, ProfileOptions& profile, InputOptions& input) {
  options.add(
      input.only_for({Use::kSamples}, text_option({kProfileOptions, "--annotate", "FUNCTION",
                                                   "Show its hot instructions beside their source"},
                                                  profile.annotate)));
}

void add_sampling_options(OptionSet& options, SamplingOptions& sampling) {
  constexpr const char* kGroup = "With --samples";
  const auto take_event = [&](const std::string& value) {
    const std::vector<std::string> names = split_events(value);
    if (names.size() != 1)
      throw UsageError("--event: name one event; --counters reads others at each sample");
    sampling.event = names[0];
  };
  const auto take_counters = [&](const std::string& value) {
    for (std::string& name : split_events(value)) {
      if (std::ranges::count(sampling.counters, name) == 0)
        sampling.counters.push_back(std::move(name));
    }
    if (sampling.counters.empty() || sampling.counters.size() >= FOOTFALL_MAX_EVENTS)
      throw UsageError("--counters: name from 1 to 15 events");
  };
  const auto take_stack_bytes = [&](const std::string& value) {
    sampling.stack_bytes = parse_bytes(value);
    if (sampling.stack_bytes.value_or(UINT64_MAX) > SamplingOptions::kMostStackBytes)
      throw UsageError("--stack-bytes: " + excerpt(value) + " is not a size up to 63K");
  };
  options.add(
      {kGroup, "-e,--event", "EVENT", "What triggers a sample (default: cpu-clock)", take_event});
  options.add(count_option({kGroup, "--frequency", "HZ",
                            "How many samples to take of each thread in a second (default: 1000)"},
                           sampling.frequency, 1, UINT32_MAX));
  options.add(
      count_option({kGroup, "--period", "N", "Instead, sample every N events or nanoseconds"},
                   sampling.period, 1, INT64_MAX));
  options.add({kGroup, "--counters", "EVENTS", "Also read these at each sample", take_counters})
      .is_repeatable = true;
  options.add({kGroup, "--stack-bytes", "N",
               "How much of the stack to copy for unwinding, up to 63K (default: 32K)",
               take_stack_bytes});
  options.needs(kGroup, "--samples", "{} goes with --samples");
  options.excludes("--period", "--frequency", "give --period or --frequency, not both");
}

}  // namespace footfall
