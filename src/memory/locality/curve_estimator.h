// Spatial hashing, after SHARDS (Waldspurger, Park, Garthwaite and Ahmad, FAST 2015). A line is in
// the sample or not by its hash, with all its touches, so a reuse distance within the sample is the
// true one times the rate.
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
  uint32_t highest_hash_;          // of a line in the sample
  std::vector<uint64_t> reaches_;  // for each size: the least sampled distance that misses
  std::vector<uint16_t> near_;     // by a short distance: how many of those it reaches
  SiteSizes sizes_;
  ReuseMeter meter_;
  EstimateCounts counts_;
};

}  // namespace footfall
