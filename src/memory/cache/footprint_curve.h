// Extends a burst's footprint back in time, on the assumption that the program was using the same
// data at the same rates just before. This is Che's approximation of an LRU cache. Time is
// measured in the lines that are new to the burst.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace footfall {

// How often the lines of a group are touched. Their rates have a gamma distribution.
struct TouchRates {
  double mean = 0;
  double spread = 0;  // the variance, as a ratio to the square of the mean

  // The share of the lines that were touched within that time.
  double share_within(double time) const;
  // The time since a touched line's last touch, which so large a share of all touches exceed.
  double time_exceeded_by(double share) const;
};

class FootprintCurve {
 public:
  // Forgets the groups, but keeps the curve until the next solve().
  void clear_groups();
  // Takes lines that the burst has not touched. If a stream has passed them at `swept_time` before
  // the burst, they are among that stream's lines from then on.
  void add_group(double lines, TouchRates rates, double swept_time);

  // The streams are kept for the whole burst.
  void clear_streams() { streams_ = {}; }
  void add_stream_line(double distance);

  // `known_lines` are those that the burst has touched. The curve levels off beyond `enough_lines`.
  void solve(double known_lines, double enough_lines);
  // How many further lines were touched within that time before the burst.
  double lines_within(double time) const;

 private:
  // Rates, times and distances are all put in bins of half an octave.
  static constexpr size_t kBins = 72;

  struct Groups {
    size_t steps = 0;  // the times at which they count
    double lines = 0;
    double flow = 0;     // the sum of their rates
    double spreads = 0;  // and of their spreads
  };

  std::vector<Groups> groups_;
  boost::unordered_flat_map<size_t, size_t> places_;  // in groups_, by rate, spread and steps
  std::array<double, kBins> streams_{};               // by distance
  std::array<double, kBins> lines_{};                 // by time
};

}  // namespace footfall
