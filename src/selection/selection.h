// Choosing the part of a run that is simulated, and the part of that which is counted.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/image.h"

namespace footfall {

struct Selection {
  // In accesses of each process image, among those that the filters below let through.
  uint64_t skip = 0;
  uint64_t warmup = 0;
  std::optional<uint64_t> limit;

  bool start_paused = false;
  std::optional<uint32_t> pid;
  std::optional<ThreadId> thread;

  // Only these functions are counted, with their callees and the threads that they start.
  // Everything is still simulated.
  std::vector<std::string> functions;

  bool takes_whole_processes() const {
    return skip == 0 && warmup == 0 && !limit && !start_paused && !thread && functions.empty();
  }
  bool is_everything() const { return takes_whole_processes() && !pid; }
};

// A warning that the selected part of the run is not what the user probably expects.
struct SelectionWarning {
  std::string sentence;
  std::string absent{};  // what never happened, if anything; another process may do it
};

// Walks one image through skip, warm-up and limit.
class SelectionPhaseCounter {
 public:
  enum class Part { kSkipped, kWarmup, kCounted, kPastLimit };

  explicit SelectionPhaseCounter(const Selection& selection)
      : lengths_{selection.skip, selection.warmup, selection.limit.value_or(UINT64_MAX),
                 UINT64_MAX} {
    advance(0);
  }

  Part part() const { return static_cast<Part>(part_); }
  bool is_simulated() const { return part() == Part::kWarmup || part() == Part::kCounted; }

  // The accesses left in this part: at least 1.
  uint64_t remaining() const { return lengths_[part_]; }

  // `accesses` must not exceed remaining().
  void advance(uint64_t accesses) {
    lengths_[part_] -= accesses;
    while (lengths_[part_] == 0 && part() != Part::kPastLimit) ++part_;
  }

 private:
  std::array<uint64_t, 4> lengths_;
  size_t part_ = 0;
};

// Returns the command-line options that express the selection, such as "--skip 1000".
std::vector<std::string> describe(const Selection& selection);

}  // namespace footfall
