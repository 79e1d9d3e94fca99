#include "memory/findings/cache_line_copies.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "memory/cache/cache.h"

namespace footfall {

namespace {

class DenseCopies final : public CacheLineCopies {
  void find(const TouchRun& /*run*/, const RunLinks& links, const uint32_t* numbers,
            std::span<const uint16_t> /*misses*/, CacheLineCopy** by_first) override {
    copies_.grow(std::ranges::max(std::span(numbers, links.firsts.size())) + size_t{1});
    CacheLineCopy* const copies = copies_.data();
    for (size_t k = 0; k < links.firsts.size(); ++k) {
      by_first[links.firsts[k]] = &copies[numbers[k]];
      __builtin_prefetch(&copies[numbers[k]], 1);
    }
  }

  ZeroedArray<CacheLineCopy> copies_;  // by cache line number
};

class SparseCopies final : public CacheLineCopies {
 public:
  SparseCopies(uint64_t sets, uint32_t ways) : index_(sets), ways_(ways), fetches_(sets) {}

 private:
  struct Entry {
    CacheLineCopy copy{};
    uint32_t fetches_at_last_touch =
        0;  // the set's fetch count after the last run that touched the entry
  };

  void find(const TouchRun& run, const RunLinks& links, const uint32_t* /*numbers*/,
            std::span<const uint16_t> misses, CacheLineCopy** by_first) override {
    index_.dispatch([&](auto set_of) {
      if (entries_.size() + links.firsts.size() > capacity_) forget_evicted(set_of);
      for (const uint16_t miss : misses) ++fetches_[set_of(run.lines[miss])];
      for (const uint16_t first : links.firsts) {
        Entry& entry = entries_[run.lines[first]];
        entry.fetches_at_last_touch = fetches_[set_of(run.lines[first])];
        by_first[first] = &entry.copy;
      }
    });
  }

  // A cache line has been evicted once its set has fetched as many others as it has ways. The map
  // is rebuilt, because after erasing in place it could rehash and move entries at any time.
  template <class SetOf>
  void forget_evicted(SetOf set_of) {
    const auto old = std::exchange(entries_, {});
    entries_.reserve(capacity_);
    for (const auto& [line, entry] : old) {
      if (fetches_[set_of(line)] - entry.fetches_at_last_touch < ways_)
        entries_.emplace(line, entry);
    }
    capacity_ = 3 * entries_.size() + 2 * kMaxRunTouches;
    entries_.reserve(capacity_);
  }

  SetIndex index_;
  uint32_t ways_;
  std::vector<uint32_t> fetches_;  // by set
  boost::unordered_flat_map<uint64_t, Entry> entries_;
  size_t capacity_ = 0;
};

}  // namespace

std::unique_ptr<CacheLineCopies> CacheLineCopies::dense() {
  return std::make_unique<DenseCopies>();
}

std::unique_ptr<CacheLineCopies> CacheLineCopies::sparse(uint64_t sets, uint32_t ways) {
  return std::make_unique<SparseCopies>(sets, ways);
}

}  // namespace footfall
