#include "timeline/options.h"

#include "base/error.h"

namespace footfall {

void add_timeline_options(OptionSet& options, InputOptions& input) {
  constexpr const char* kGroup = "Timelines";
  const auto add_bound = [&](const char* name, const char* help, std::optional<int64_t>& bound) {
    options.add({kGroup, name, "TIME", help, [name, &bound, &input](const std::string& value) {
                   bound = time_of(name, value);
                   if (input.since_ns.value_or(0) < 0 ||
                       input.since_ns.value_or(0) >= input.until_ns.value_or(INT64_MAX))
                     throw UsageError("--since must be 0 or more, and before --until");
                 }});
  };
  add_bound("--since", "Start this long after the first event, such as 1.5s", input.since_ns);
  add_bound("--until", "End this long after the first event", input.until_ns);
  options.add(repeatable(
      {kGroup, "--clock-offset", "PATH=TIME", "Shift the traces under PATH",
       [&](const std::string& value) {
         const size_t equals = value.rfind('=');
         if (equals == value.npos)
           throw UsageError("--clock-offset: write it as in traces/host2=-1.5ms");
         input.clock_offsets.emplace_back(value.substr(0, equals),
                                          time_of("--clock-offset", value.substr(equals + 1)));
       }}));
}

}  // namespace footfall
