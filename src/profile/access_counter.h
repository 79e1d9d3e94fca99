// Sums the data accesses of one event's samples, as from `perf mem` or `perf c2c`.
#pragma once

#include <memory>
#include <vector>

#include "model/samples.h"

namespace footfall {

constexpr LocationId kNoLeaf = UINT32_MAX;

// The samples of one instruction, object and data source.
struct AccessRow {
  LocationId leaf = 0;
  DataObjectId object = 0;
  uint64_t source = 0;
  uint64_t samples = 0;
  uint64_t weight = 0;
  uint64_t latency = 0;
  uint64_t with_latency = 0;  // the samples whose latency was measured
  std::vector<uint64_t> counters{};
};

// One thread's stores and HITM loads, from one instruction to one address. Other loads do not show
// contention, and are not kept by address.
struct ContentionRow {
  uint32_t thread = 0;
  LocationId leaf = 0;
  DataObjectId object = 0;
  uint8_t cache_line_shift = 0;
  uint64_t address = 0;
  uint64_t offset = 0;  // in the object
  uint64_t hitm = 0;
  uint64_t stores = 0;
  uint64_t latency = 0;  // of the HITM samples
};

class AccessCounter {
 public:
  AccessCounter();
  AccessCounter(AccessCounter&&) noexcept;
  ~AccessCounter();

  void add(const Sample& sample, const DataAccess& access, LocationId leaf);

  const std::vector<AccessRow>& rows() const { return rows_; }
  const std::vector<ContentionRow>& contention() const { return contention_; }

 private:
  struct Indices;

  std::vector<AccessRow> rows_;
  std::vector<ContentionRow> contention_;
  std::unique_ptr<Indices> indices_;
};

}  // namespace footfall
