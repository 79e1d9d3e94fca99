// A cell is one site on one object: the finest unit that costs are kept for.
#pragma once

#include <memory>
#include <vector>

#include "analysis/memory/touches.h"

namespace footfall {

// The steps from one address of a cell to its next.
struct Steps {
  uint64_t total = 0;
  uint64_t short_ones = 0;
  // A majority vote: if more than half are one step, it is this, and it leads all others by `lead`.
  uint64_t lead = 0;
  int32_t leader = 0;

  void add(int32_t step, uint32_t line_bytes) {
    ++total;
    short_ones += static_cast<uint32_t>(step) + line_bytes - 1 < 2 * line_bytes - 1 ? 1 : 0;
    leader = lead == 0 ? step : leader;
    lead += step == leader ? 1 : UINT64_MAX;
  }
  auto operator<=>(const Steps&) const = default;
};

struct LevelMisses {
  uint64_t all = 0;
  uint64_t cold = 0;
  uint64_t conflict = 0;
  uint64_t sharp_conflict = 0;  // those that an ideal cache of half the size would not have had
};

struct Cell {
  SiteId site = 0;
  ObjectId object = 0;
  uint64_t accesses = 0;
  uint64_t tlb_misses = 0;
  uint64_t used_parts = 0;     // of the lines that it fetched; a line has up to 64
  uint64_t fetched_parts = 0;  // a bit for each that one of its misses was for
  uint32_t last_address = 0;
  Steps missed;   // at each miss of the first cache
  Steps sampled;  // now and then
};

class Cells {
 public:
  explicit Cells(size_t levels);
  ~Cells();

  // Counts a run's accesses, and writes each one's step.
  void count(const TouchRun& run, const RunDetails& details, bool counted, int32_t* steps);

  uint32_t index_of(SiteId site, ObjectId object) { return entry_of(site, object).index; }
  Cell& operator[](uint32_t index) { return cells_[index]; }
  LevelMisses* misses(uint32_t index) { return &misses_[index * levels_]; }

  // Adds those of an image that has ended. The order of images does not matter.
  void absorb(Cells& other);

  // For those that have only absorbed.
  const std::vector<Cell>& all() const { return cells_; }
  const LevelMisses* misses(uint32_t index) const { return &misses_[index * levels_]; }

 private:
  // A direct-mapped table in front holds what changes with every access.
  struct Entry {
    uint64_t key = UINT64_MAX;
    uint64_t accesses = 0;
    uint32_t last_address = 0;
    uint32_t index = 0;
  };
  static constexpr uint32_t kEntries = 1 << 13;
  struct Index;

  static uint64_t key_of(SiteId site, ObjectId object) { return uint64_t{object} << 32 | site; }
  static uint32_t slot_of(SiteId site, ObjectId object) {
    return (site + object * 1361) % kEntries;
  }
  Entry& entry_of(SiteId site, ObjectId object) {
    Entry& entry = entries_[slot_of(site, object)];
    if (entry.key != key_of(site, object)) [[unlikely]] {
      load(entry, key_of(site, object));
    }
    return entry;
  }
  void load(Entry& entry, uint64_t key);
  void write_back(Entry& entry);

  size_t levels_;
  std::vector<Entry> entries_;
  std::unique_ptr<Index> index_;
  std::vector<Cell> cells_;
  std::vector<LevelMisses> misses_;
};

}  // namespace footfall
