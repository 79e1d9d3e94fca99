#pragma once

#include <map>
#include <memory>

#include "memory/core/access_queue.h"
#include "memory/core/counts.h"
#include "memory/core/epochs.h"

namespace footfall {

// The first stage of the memory analyses. It counts accesses and condenses them into epochs. Its
// counts are sums, so any partition of the input works.
class Condenser {
 public:
  // Of an image's threads that have ended, all but this many of the busiest are summed in one row.
  static constexpr size_t kMostThreadRows = 256;
  // An image's epochs have links up to this many counted accesses, so a short run has every scale.
  static constexpr uint64_t kAccessesOfShortRun = 1 << 18;

  // `input` is the index of the input that the images come from.
  Condenser(const Catalog& catalog, const MemoryConfig& config, uint32_t input);
  ~Condenser();

  // Replaces what `out` holds with the epochs that end in the log.
  void condense(const AccessLog& log, EpochBatch& out);

  void put_counts(MemoryCounts& out);

 private:
  class Image;

  const Catalog& catalog_;
  const MemoryConfig& config_;
  uint32_t input_;
  uint32_t last_image_ = 0;
  EpochBatch* batch_ = nullptr;     // the one that is being filled
  std::vector<uint64_t> accesses_;  // by refined site
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  AccessCounts counts_;
};

}  // namespace footfall
