// Spatial hashing, after SHARDS (Waldspurger, Park, Garthwaite and Ahmad, FAST 2015). A cache
// line's hash decides whether all or none of its touches are sampled, so a reuse distance within
// the sample is about the true distance times the rate.
#pragma once

#include "memory/locality/estimate.h"
#include "memory/locality/reuse_meter.h"
#include "model/accesses.h"

namespace footfall {

class CurveEstimator final : public AccessConsumer {
 public:
  static constexpr double kLeastRate = 1e-6;

  CurveEstimator(const MemoryConfig& config, double rate, const Catalog& catalog);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Complete once every image has finished.
  const EstimateCounts& counts() const { return counts_; }

 private:
  class Sink;

  unsigned cache_line_shift_;
  uint32_t highest_hash_;          // of a sampled cache line
  std::vector<uint64_t> reaches_;  // for each size: the least sampled distance that misses
  std::vector<uint16_t> near_;     // for each short distance: at how many sizes it misses
  SiteSizes sizes_;
  ReuseMeter meter_;
  EstimateCounts counts_;
};

}  // namespace footfall
