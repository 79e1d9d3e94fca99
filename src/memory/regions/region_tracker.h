// Follows the program's region markers and counts instructions, reads, writes and branches, which
// need no simulation. It forwards the execution unchanged, adding marks for RegionMisses.
//
// Regions and spans exclude libfootfall's own work (its code, its callees, and the call and any
// stub that lead to it), although that work still passes through the caches. Images that have not
// run libfootfall cost nothing here. Once forked, images are independent of each other.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/execution.h"

namespace footfall {

struct FlowCounts {
  uint64_t instructions = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t branches = 0;  // calls, returns and jumps too, as processors count them

  FlowCounts& operator+=(const FlowCounts& more);
  FlowCounts operator-(const FlowCounts& earlier) const;
};

class RegionTracker : public ExecutionConsumer {
 public:
  static constexpr size_t kMaxRegions = 1 << 16;

  struct Region {
    std::string name;
    uint64_t calls = 0;
    uint64_t unended = 0;
    uint64_t stray_ends = 0;
    FlowCounts flow{};
  };

  RegionTracker(const Catalog& catalog, ExecutionConsumer& next) : catalog_(catalog), next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // Indexed by the region numbers that marks carry.
  const std::vector<Region>& regions() const { return regions_; }
  uint64_t dropped_markers() const { return dropped_markers_; }
  // Whether any marker came from a module that is not named like libfootfall.
  bool has_unknown_library() const { return has_unknown_library_; }

  // The counts of the thread that had the latest kRead mark. Only differences are meaningful.
  const FlowCounts& last_read() const { return last_read_; }

 private:
  class Sink;

  bool is_library(FunctionId function);
  // Returns nullopt for a new name once there are kMaxRegions regions.
  std::optional<uint32_t> number_of(std::string_view name);

  const Catalog& catalog_;
  ExecutionConsumer& next_;
  std::vector<bool> in_library_;  // by function
  std::map<std::string, uint32_t, std::less<>> numbers_;
  std::vector<Region> regions_;
  uint64_t dropped_markers_ = 0;
  bool has_unknown_library_ = false;
  FlowCounts last_read_;
};

}  // namespace footfall
