// When a program is watched. At other times it runs natively.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace footfall {

struct WatchPlan {
  std::optional<pid_t> attach;
  std::optional<std::chrono::nanoseconds> delay;
  std::optional<std::chrono::nanoseconds> duration;
  bool is_sampled = false;
  std::optional<uint64_t> burst_accesses;
  std::optional<std::chrono::nanoseconds> between_bursts;
  std::vector<std::string> words;  // the options that express it

  bool has_gaps() const { return attach || delay || is_sampled; }
};

// What an engine should do with the program at this moment.
enum class Watching : uint8_t {
  kOn,
  kOff,
  kOffBriefly,  // The engine should ask again within a fraction of a millisecond.
  kOver,
};

}  // namespace footfall
