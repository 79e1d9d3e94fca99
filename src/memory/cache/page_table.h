#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "memory/core/config.h"
#include "memory/core/mappings.h"

namespace footfall {

// The pages that one process image has touched. A page's key is its number, plus a multiple of the
// TLB's sets that keeps pages of different sizes apart.
class PageTable {
 public:
  struct Keys {
    uint64_t first = 0;
    uint64_t last = 0;
  };

  explicit PageTable(const MemoryConfig& config);

  // `shift` is log2 of the number of cache lines in the page.
  uint64_t key_of(uint64_t line, unsigned shift) const {
    return (line >> shift) + key_bases_[shift];
  }

  // Returns whether this is the page's first touch.
  bool touch(uint64_t key, unsigned shift);

  // Forgets the pages in the range, and returns their keys for each size of page.
  std::vector<Keys> discard(const AddressRange& range);

 private:
  void erase(const Keys& keys);

  unsigned line_shift_;
  unsigned small_shift_;
  std::array<uint64_t, 64> key_bases_{};
  uint64_t used_shifts_ = 0;                               // a bit for each
  boost::unordered_flat_map<uint64_t, uint64_t> touched_;  // a bit for each of 64 keys
};

}  // namespace footfall
