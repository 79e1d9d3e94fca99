#pragma once

#include <map>

#include "analysis/causes/cells.h"
#include "analysis/causes/heat_map.h"
#include "analysis/causes/line_use.h"
#include "analysis/causes/sharing.h"
#include "analysis/memory/config.h"

namespace footfall {

// What the cause analysis has found, once every image has ended.
struct CauseCounts {
  // Each object's miss curve starts at 2^kLeastCurveBits lines; shorter reuses are nine in ten.
  static constexpr unsigned kLeastCurveBits = 6;

  struct Object {
    uint64_t footprint_lines = 0;
    std::array<uint64_t, 33 - kLeastCurveBits>
        reuses{};  // by the octave of their distance; cold last
  };

  explicit CauseCounts(size_t levels) : cells(levels) {}

  Cells cells;
  std::vector<Object> objects;        // these two may stop short
  std::vector<uint64_t> path_misses;  // for each path: each level's, and the TLB's
  std::vector<LineWriter> shared_lines;
  HeatGrid heat;
  uint32_t heat_image = 0;
  uint64_t heat_touches = 0;
};

// Joins what the caches and the reuse stack have said of each touch with whose it is. It splits by
// image.
class CauseAnalysis {
 public:
  explicit CauseAnalysis(const MemoryConfig& config);
  ~CauseAnalysis();

  // After the other analyses.
  void fold(TouchParcel& parcel);

  const CauseCounts& counts() const { return counts_; }

 private:
  struct Image;
  struct Run;

  void add_run(const Run& run);
  void add_miss(const Run& run, size_t position);
  void add_objects(const Run& run);
  void end_image(uint32_t number, Image& image);

  MemoryConfig config_;
  std::vector<uint32_t> level_lines_;
  CauseCounts counts_;
  std::map<uint32_t, std::unique_ptr<Image>> images_;

  // Of the run that is being added.
  std::array<uint64_t, kMaxRunTouches + 1> parts_{};
  std::array<int32_t, kMaxRunTouches> steps_{};
  std::vector<LineUse::Fetch> fetches_;
};

}  // namespace footfall
