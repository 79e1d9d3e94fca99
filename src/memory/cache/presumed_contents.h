#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "memory/core/config.h"

namespace footfall {

// Guesses whether the last cache of an image that has run natively holds a line that footfall has
// never seen, and whether a TLB holds such a page.
//
// Bursts see about a hundredth of the run. So a region in which recent ones have found lines is in
// steady use, and its other lines get the cache's room first. What is left is shared out evenly
// among the rest of the resident data.
class PresumedContents {
 public:
  explicit PresumedContents(const MemoryConfig& config);

  // Call this after each gap.
  void begin_burst(uint64_t resident_bytes);
  // Call this once for each line, at its first touch.
  bool holds_line(uint64_t line);
  // The TLB's entries are shared out evenly among the resident pages.
  bool holds_page(uint64_t page) const;

 private:
  struct Region {
    uint32_t first_burst = 0;  // These two are of those that have found a line in it.
    uint32_t last_burst = 0;
    uint32_t known_lines = 0;
  };

  uint32_t line_bytes_;
  uint64_t room_;  // in lines
  uint64_t tlb_reach_bytes_;
  boost::unordered_flat_map<uint64_t, Region> regions_;
  uint32_t burst_ = 0;
  // These are in lines, and fall as the burst finds lines.
  double room_left_ = 0;  // beside the known lines of the regions in use
  double unknown_in_use_ = 0;
  double unknown_elsewhere_ = 0;
  double share_of_pages_ = 0;
};

}  // namespace footfall
