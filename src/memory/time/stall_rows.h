// The stalls of one process image. Every miss has a quick estimate, and the samples say by what
// factor the estimates of each site are off.
#pragma once

#include <unordered_map>

#include "memory/core/epochs.h"
#include "memory/core/prefetch_detector.h"
#include "memory/time/core_model.h"

namespace footfall {

// The sums of one site. Each pair is for the misses that are not in a stream, and those that are.
struct StallRow {
  SiteId site = 0;
  PathId last_path = 0;
  uint32_t walker = 0;  // the number of the row that follows its strides
  StrideDetector strides{};
  VisitStall::Sums all{};
  std::array<std::array<uint64_t, 2>, MemoryConfig::kMaxLevels + 1> misses{};  // by levels missed
  VisitStall::Sums before_last_path{};
  std::array<double, 2> lone_ns{};  // what the misses would cost if nothing overlapped them
  std::array<double, 2> cold_estimates{};
  double walk_estimate = 0;  // a part of the estimate outside streams
  double refault_ns = 0;
  uint64_t refaults = 0;
  uint64_t walks = 0;

  std::array<double, 2> sampled_estimates{};
  std::array<double, 2> sampled_stalls{};
  std::array<double, 2> counted_stalls{};  // the part of those that is not from warm-ups
  uint64_t sampled_misses = 0;             // These two leave out streams.
  uint64_t sampled_prefetches = 0;
};

class StallRows {
 public:
  // Call this before asking for a row.
  void expect_sites(size_t count) { numbers_.grow(count); }

  uint32_t number_of(SiteId site, const Catalog& catalog) {
    if (numbers_[site] == 0) [[unlikely]] {
      add(site, catalog);
    }
    return numbers_[site] - 1;
  }
  // By site: 1 plus the number of its row, or 0.
  const uint32_t* numbers() const { return numbers_.data(); }
  StallRow& operator[](size_t number) { return rows_[number]; }
  std::span<StallRow> all() { return rows_.span(); }
  const StallRow& of(SiteId site) const { return rows_[numbers_[site] - 1]; }

  // Takes the misses of a sample that the core model has run.
  void learn(std::span<const SampledMiss> misses, bool are_counted);

  // Gives what has been added since the last call to the next of the kBurstGroups. The thread of
  // the first call chooses the first group, so that brief processes do not all fill the same one.
  void end_burst(ThreadId thread);

  // The result is sorted by site.
  std::vector<SiteStall> finish(const Catalog& catalog, size_t levels) const;

 private:
  void add(SiteId site, const Catalog& catalog);

  std::unordered_map<SiteId, uint32_t> walkers_;  // by a site without its fields
  ZeroedArray<uint32_t> numbers_;                 // by site: 1 + the index of its row
  ZeroedArray<StallRow> rows_;                    // in the order of their first misses
  struct Groups {
    std::array<VisitStall::Sums, kBurstGroups.size()> sums{};
    VisitStall::Sums dealt{};
  };
  std::vector<Groups> groups_;  // by row
  size_t bursts_ = 0;
  size_t first_group_ = 0;
};

}  // namespace footfall
