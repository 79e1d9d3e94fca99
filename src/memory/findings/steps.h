#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>

#include "memory/core/epochs.h"

namespace footfall {

// A sample of the steps from one address of a site to its next.
struct Steps {
  uint64_t total = 0;
  uint64_t short_ones = 0;  // steps of less than a cache line
  // A Boyer-Moore majority vote. If one step has a majority, it is `leader`, by at least `lead`.
  uint64_t lead = 0;
  int64_t leader = 0;
  uint64_t stride = 0;  // if has_one_step(): the size of that step before the loop was unrolled
  uint64_t parts = 0;   // a bit for each part of a cache line at which some access starts

  static constexpr uint64_t kEnoughSamples = 8;

  // Whether at least 70% of the steps are the leader.
  bool has_one_step() const { return total >= kEnoughSamples && lead * 5 >= total * 2; }
  auto operator<=>(const Steps&) const = default;
};

using StepsBySite = boost::unordered_flat_map<SiteId, Steps>;

// Finds the address steps of one process image in its sampled accesses.
class StrideSampler {
 public:
  explicit StrideSampler(uint32_t cache_line_bytes);
  ~StrideSampler();

  void add(const SampledAccess& access);

  // Returns the sample of each site. Call this after the image has ended.
  StepsBySite finish(const Catalog& catalog) const;

 private:
  struct Sites;

  uint32_t cache_line_bytes_;
  std::unique_ptr<Sites> sites_;
};

}  // namespace footfall
