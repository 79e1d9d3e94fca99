#pragma once

#include <map>
#include <memory>

#include "memory/core/config.h"
#include "memory/core/counts.h"
#include "memory/core/touches.h"

namespace footfall {

// Computes footprint, reuse distance and working set, which share the lookup of when a cache line
// was last touched. An image's tables are freed when it ends.
class LocalityAnalysis {
 public:
  explicit LocalityAnalysis(const MemoryConfig& config);
  ~LocalityAnalysis();

  // Fills in the distances of first touches. `parcel` must have been through link_runs().
  void fold(TouchParcel& parcel);

  LocalityCounts take_counts() { return std::move(counts_); }

 private:
  struct Image;

  void add_run(TouchParcel& parcel, TouchParcel::Piece& piece);
  void end_thread(const TouchParcel::Piece& piece);

  uint32_t private_lines_ = 0;  // size of the largest private cache; 0 without causes
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  LocalityCounts counts_;
};

}  // namespace footfall
