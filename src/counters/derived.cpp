#include "counters/derived.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace footfall {

namespace {

struct Ratio {
  std::string_view key;
  std::string_view numerator;
  std::string_view denominator;
  std::string_view words;
  bool is_share = true;
};

constexpr Ratio kRatios[] = {
    {"cpus_used", "task-clock", "elapsed_ns", "CPUs used", false},
    {"gigahertz", "cycles", "task-clock", "GHz", false},
    {"instructions_per_cycle", "instructions", "cycles", "per cycle", false},
    {"branch_miss_rate", "branch-misses", "branches", "of branches"},
    {"cache_miss_rate", "cache-misses", "cache-references", "of references"},
    {"l1_load_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads", "of loads"},
    {"llc_load_miss_rate", "LLC-load-misses", "LLC-loads", "of loads"},
    {"dtlb_load_miss_rate", "dTLB-load-misses", "dTLB-loads", "of loads"},
    {"frontend_stall_rate", "stalled-cycles-frontend", "cycles", "of cycles"},
    {"backend_stall_rate", "stalled-cycles-backend", "cycles", "of cycles"},
};

// Splits an event into its canonical name and its modifiers, such as ":u".
std::pair<std::string_view, std::string_view> parts_of(const Count& count) {
  const std::string_view whole = count.name;
  const std::string_view name = whole.substr(0, whole.find(':'));
  return {name == "cpu-cycles"            ? "cycles"
          : name == "branch-instructions" ? "branches"
                                          : name,
          count.is_user_only ? ":u" : whole.substr(name.size())};
}

}  // namespace

std::vector<Derived> derive(const Counts& counts) {
  std::vector<Count> all = counts.events;
  if (counts.elapsed_ns) all.push_back(*counts.elapsed_ns);
  std::vector<Derived> derived;
  for (const Ratio& ratio : kRatios) {
    for (const Count& above : all) {
      if (!above.is_available() || parts_of(above).first != ratio.numerator) continue;
      const auto below =
          std::ranges::find(all, std::pair(ratio.denominator, parts_of(above).second), parts_of);
      if (below == all.end() || below->value == 0 || above.is_inflated || below->is_inflated)
        continue;
      const double value = static_cast<double>(above.value) / static_cast<double>(below->value);
      derived.push_back({std::string(ratio.key), above.name, value,
                         ratio.is_share
                             ? fmt::format("{} {}", percent(above.value, below->value), ratio.words)
                             : fmt::format("{:.2f} {}", value, ratio.words)});
      break;
    }
  }
  return derived;
}

bool is_time(std::string_view event) {
  return event == "elapsed_ns" || event == "task-clock" || event == "cpu-clock";
}

}  // namespace footfall
