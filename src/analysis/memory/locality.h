#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analysis/memory/config.h"
#include "analysis/memory/reuse_histogram.h"
#include "analysis/memory/reuse_stack.h"
#include "analysis/memory/touches.h"
#include "analysis/memory/working_set.h"

namespace footfall {

// What the locality analyses have just worked out of a run.
struct RunReuses {
  const uint32_t* distances = nullptr;
  // Among its own thread's touches. Null while that is the same, or if no cache would care.
  const uint32_t* own_distances = nullptr;
  const uint32_t* numbers = nullptr;  // for each distinct line, its LineIndex number
};

// The analyses that need to know when a line was last touched, and share that lookup: footprint,
// reuse distance and working set. An image's tables are freed when it ends.
class LocalityAnalysis {
 public:
  explicit LocalityAnalysis(const MemoryConfig& config);
  ~LocalityAnalysis();

  // Each piece of a parcel in turn. The result is valid until the next call.
  RunReuses fold(const TouchParcel& parcel, const TouchParcel::Piece& piece);

  const ReuseHistogram& reuse() const { return reuse_; }
  // Of threads and images that have ended, by their numbers; empty for those with nothing counted.
  WorkingSet::Result take_thread(uint32_t thread);
  uint64_t footprint_lines(uint32_t image) const;

 private:
  struct Image;

  RunReuses add_run(const TouchParcel& parcel, const TouchParcel::Piece& piece);
  void end_thread(const TouchParcel::Piece& piece);

  uint32_t private_lines_ = 0;  // of the largest private cache, if causes are wanted
  std::map<uint32_t, std::unique_ptr<Image>> images_;
  std::array<uint32_t, kMaxRunTouches> distances_{};
  std::array<uint32_t, kMaxRunTouches> own_distances_{};
  ReuseHistogram reuse_;
  std::map<uint32_t, WorkingSet::Result> threads_;
  std::map<uint32_t, uint64_t> footprints_;
};

}  // namespace footfall
