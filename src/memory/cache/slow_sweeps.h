// Follows each instruction from burst to burst, to find those that sweep through their data so
// slowly that a lap spans several gaps. Such a sweep tells what the program did in those gaps: it
// touched the lines that now lie behind it, and none of those ahead.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/catalog.h"

namespace footfall {

// Time is measured in the lines that are new to the burst, as in FootprintCurve.
class SlowSweeps {
 public:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  // What the sweeps that the present burst has met say of a line.
  struct History {
    double lap_time = 0;         // If a sweep is at the line, its lap takes at least this long.
    double time_since = kNever;  // How long ago any other sweep has passed it.
  };

  // Takes the time that the last burst has lasted.
  void begin_burst(uint32_t time);
  // Takes a touch at that time of the burst.
  void follow(uint64_t line, SiteId site, uint32_t time);

  History history_of(uint64_t line) const;

 private:
  // The part of a sweep that has gone on without a break.
  struct Trail {
    uint64_t head = 0;
    uint64_t low = 0;  // These two bound the lines that it has passed.
    uint64_t high = 0;
    int direction = 0;
    uint32_t gaps = 0;
    uint32_t gaps_in_lap = 0;
    double lines_for_gap = 0;  // the recent mean
    // These three are sums over the bursts, and fade.
    double lines = 0;  // that it has passed
    double times = 0;
    double touches = 0;  // of those lines, by any instruction once the sweep is slow

    int64_t ahead(uint64_t line) const {
      return direction * std::max(static_cast<int64_t>(line - head), -INT64_MAX);
    }
    bool crosses(uint32_t more_gaps, uint64_t line);
  };

  struct Sweep {
    // The instruction's latest touches, which may be strays.
    uint64_t last = 0;
    int run = 0;  // the short steps in a row, negative if they go down

    Trail trail;
    uint32_t burst = 0;  // the last that has met the trail
    uint32_t time = 0;   // of its last step
    int64_t lead = 0;    // its steps in that burst, less the steps of the instruction's other runs
  };

  uint32_t burst_ = 0;
  boost::unordered_flat_map<SiteId, uint32_t> numbers_;  // in sweeps_
  std::vector<Sweep> sweeps_;
  std::vector<uint32_t> met_;   // those that the present burst has met
  std::vector<uint32_t> slow_;  // those of them that are slow
};

}  // namespace footfall
