// Lines in which threads that may run at the same time write different bytes.
//
// The recorder lets threads take long turns, so how often a line changed hands there says nothing.
// This keeps only what each segment wrote to each line, which no interleaving changes, and judges
// at the end how often the line could have changed hands.
#pragma once

#include <map>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/touches.h"
#include "memory/objects/thread_segments.h"

namespace footfall {

constexpr size_t kSampledWrites = 16;

// What one segment wrote to one line.
struct CacheLineWriter {
  uint64_t parts;
  uint64_t writes;
  // A fair sample of the parts that its writes start at, which tells its own counters from the
  // others that it once set to zero or added up.
  std::array<uint8_t, kSampledWrites> starts;
  SiteId site;  // of the first of those
  PathId path;
  SegmentId segment;  // 0 if there is none
  uint32_t next;      // among the further writers, plus 1
};

// For one image.
class WriterLog {
 public:
  // For a counted run of a segment. `line_numbers` are those of its distinct lines.
  void add(const TouchRun& run, const RunLinks& links, const RunDetails& details,
           const uint32_t* line_numbers, SegmentId segment);

  // Appends the writers of each line that has several; a line's last has a `next` of 0.
  void collect(std::vector<CacheLineWriter>& shared);

 private:
  CacheLineWriter& writer_of(uint32_t line_number, SegmentId segment);

  ZeroedArray<CacheLineWriter> latest_;  // by line number
  std::vector<CacheLineWriter> further_;
  std::vector<uint32_t> shared_lines_;
};

struct Contention {
  uint64_t writes = 0;
  std::vector<size_t> lines;  // numbered in the order that they were judged
  uint64_t threads = 0;       // the most on one of those
};

// A segment's write is contended if one of a rival, to other parts of the line, could come before
// it. `in_team` says for each call path whether it is inside an OpenMP parallel region.
std::map<SiteId, Contention> judge_sharing(std::span<const CacheLineWriter> shared,
                                           const std::vector<ThreadSegment>& segments,
                                           const std::vector<bool>& in_team);

}  // namespace footfall
