// Follows the program's region markers, and counts what needs no cache: instructions, reads, writes
// and branches. It hands the execution on unchanged, with marks for RegionMisses.
//
// libfootfall's own work is in no region or span. That is its code, what that calls, and the
// instruction that calls it with any stub on the way. It still passes through the caches.
// An image that has not run that library costs nothing here. It splits by image, after the fork.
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

  // By the numbers in marks.
  const std::vector<Region>& regions() const { return regions_; }
  uint64_t dropped_markers() const { return dropped_markers_; }
  // Markers have come from a file that does not have the library's name.
  bool has_unknown_library() const { return has_unknown_library_; }

  // Those of the thread that last had a kRead mark, since some time before its first.
  const FlowCounts& last_read() const { return last_read_; }

 private:
  class Sink;

  bool is_library(FunctionId function);
  // Nothing once there are too many.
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
