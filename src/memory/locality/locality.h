#pragma once

#include <map>
#include <memory>
#include <vector>

#include "memory/core/config.h"
#include "memory/core/counts.h"
#include "memory/core/touches.h"

namespace footfall {

// The analyses that need to know when a line was last touched, and share that lookup: footprint,
// reuse distance and working set. An image's tables are freed when it ends.
class LocalityAnalysis {
 public:
  explicit LocalityAnalysis(const MemoryConfig& config);
  ~LocalityAnalysis();

  // Completes the distances of a parcel that has been linked.
  void fold(TouchParcel& parcel);

  LocalityCounts take_counts() { return std::move(counts_); }

 private:
  struct Image;

  void add_run(TouchParcel& parcel, TouchParcel::Piece& piece);
  void end_thread(const TouchParcel::Piece& piece);

  uint32_t private_lines_ = 0;  // of the largest private cache, if causes are wanted
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  LocalityCounts counts_;
};

}  // namespace footfall
