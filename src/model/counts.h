// Counts of events, whether the hardware made them or the simulation.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

enum class CountStatus { kUnavailable, kCounted, kScaled, kSimulated };

constexpr std::string_view name_of(CountStatus status) {
  constexpr std::array kNames = {"unavailable", "counted", "scaled", "simulated"};
  return kNames[static_cast<size_t>(status)];
}

// Over repeated runs.
struct Spread {
  uint64_t min = 0;
  uint64_t median = 0;
  uint64_t max = 0;
  double deviation = 0;  // the sample's standard deviation
};

struct Count {
  std::string name;
  uint64_t value = 0;  // the mean of several runs; 0 if it is unavailable
  CountStatus status = CountStatus::kUnavailable;
  std::string note{};  // why it is unavailable and what to do, or what it leaves out
  bool is_user_only = false;
  std::optional<Spread> spread{};
  bool is_inflated = false;  // by the cost of taking it, so that it makes no ratio

  bool is_available() const { return status != CountStatus::kUnavailable; }
};

// Of a whole run, or of a region.
struct Counts {
  std::optional<Count> elapsed_ns;  // a simulation has none
  std::vector<Count> events;
};

struct RegionReport {
  std::string name;
  uint64_t calls = 0;
  Counts counts{};
  std::optional<uint64_t> footprint_lines{};  // Only a simulation has these two.
  std::optional<uint64_t> stall_ns{};
};

std::string describe_stray_end(std::string_view region);

// What `footfall stat` has counted. Over several runs, these and the regions' counts are means.
struct CounterReport {
  Counts whole;
  uint64_t runs = 1;
};

}  // namespace footfall
