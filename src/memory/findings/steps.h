#pragma once

#include <map>
#include <memory>

#include "memory/core/touches.h"

namespace footfall {

// A sample of the steps from one address of a site to its next.
struct Steps {
  uint64_t total = 0;
  uint64_t short_ones = 0;  // of less than a line
  // A majority vote: if more than half are one step, it is this, and it leads all others by `lead`.
  uint64_t lead = 0;
  int64_t leader = 0;
  uint64_t stride = 0;  // if has_one_step(): the size of that step before the loop was unrolled
  uint64_t parts = 0;   // of a line: a bit for each at which some access starts

  static constexpr uint64_t kEnoughSamples = 8;

  // Whether at least 70% of the steps are the leader.
  bool has_one_step() const { return total >= kEnoughSamples && lead * 5 >= total * 2; }
  auto operator<=>(const Steps&) const = default;
};

// For one image. It looks at a short stretch of touches now and then.
class StepSampler {
 public:
  explicit StepSampler(uint32_t cache_line_bytes);
  ~StepSampler();

  // `time` is the number of touches before the run.
  void add(const TouchRun& run, const RunDetails& details, uint64_t time);

  // The sample of each site, once the image has ended.
  std::map<SiteId, Steps> finish(const Catalog& catalog) const;

 private:
  struct Sites;

  uint32_t cache_line_bytes_;
  std::unique_ptr<Sites> sites_;
};

}  // namespace footfall
