#pragma once

#include <array>
#include <boost/icl/interval_set.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "memory/cache/events.h"
#include "memory/core/config.h"
#include "memory/core/epochs.h"

namespace footfall {

// The pages that one process image has touched. A page's key is its number, plus a multiple of the
// TLB's sets that keeps pages of different sizes apart. A huge page's small pages count
// as touched too, since they stay in memory if it is split.
class PageTable {
 public:
  struct Keys {
    uint64_t first = 0;
    uint64_t last = 0;
  };

  explicit PageTable(const MemoryConfig& config);

  // Writes the key of each visit's page. `keys` must have room for their padded() count.
  void find_keys(const Visits& visits, uint64_t* keys) const;

  // Returns a fault or kUnknownPage, if any part of the page was not known to be in memory. `shift`
  // is log2 of the number of cache lines in the page.
  std::optional<CacheEvent::Kind> touch(uint64_t key, unsigned shift);

  // Whether the address is known to have been out of memory at some time since the last gap.
  bool was_absent(uint64_t address) const { return fresh_ && contains(*fresh_, address); }

  // Returns the keys of the pages that are gone, for each size of page.
  std::vector<Keys> follow(const PageChange& change);

 private:
  // A bit for each of 64 keys, of which the first is 64 times the number.
  struct Word {
    uint64_t number;
    uint64_t bits;
  };

  uint64_t insert(const Word& word);
  uint64_t erase(const Keys& keys, std::vector<Word>* erased);
  void move_to(uint64_t first, uint64_t end);

  unsigned line_shift_;
  unsigned small_shift_;
  std::array<uint64_t, 64> key_bases_{};
  uint64_t used_shifts_ = 0;                               // a bit for each
  boost::unordered_flat_map<uint64_t, uint64_t> touched_;  // as in Word
  std::vector<Word> unmapped_;  // the small pages that the last unmapping took
  uint64_t first_unmapped_ = 0;
  uint64_t given_back_ = 0;  // how many fewer small pages are in memory than at the peak
  // After a gap, only a page in these ranges is known not to be in memory before its first touch.
  std::optional<boost::icl::interval_set<uint64_t>> fresh_;
};

}  // namespace footfall
