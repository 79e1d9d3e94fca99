// Extends a burst's footprint back in time, on the assumption that the program was using the same
// data at the same rates just before. This is Che's approximation of an LRU cache. Time is
// measured in the lines that are new to the burst.
#pragma once

#include <array>
#include <cstddef>

namespace footfall {

class FootprintCurve {
 public:
  // Forgets the groups, but keeps the curve until the next solve().
  void clear_groups() { groups_ = {}; }
  // Takes lines that the burst has not touched. The share of them that were touched within a time
  // before it is 1 - exp(-rate * time).
  void add_group(double lines, double rate);

  // The streams are kept for the whole burst.
  void clear_streams() { streams_ = {}; }
  void add_stream_line(double distance);

  // `known_lines` are those that the burst has touched.
  void solve(double known_lines);
  // How many further lines were touched within that time before the burst.
  double lines_within(double time) const;

 private:
  // Rates, times and distances are all put in bins of half an octave.
  static constexpr size_t kBins = 72;

  struct Groups {
    double lines = 0;
    double flow = 0;  // the sum of their rates
  };

  std::array<Groups, kBins> groups_{};   // by rate
  std::array<double, kBins> streams_{};  // by distance
  std::array<double, kBins> lines_{};    // by time
};

}  // namespace footfall
