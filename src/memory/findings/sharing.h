// Detects false sharing: threads that may run concurrently write different bytes of a cache line.
//
// The recorder gives threads long time slices, so the recorded order of writes is not realistic.
// The log keeps only what each thread segment wrote to each cache line, which does not depend on
// the interleaving, and at the end estimates how often the cache line could have changed cores.
#pragma once

#include <map>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/touches.h"
#include "memory/objects/thread_segments.h"

namespace footfall {

constexpr size_t kSampledWrites = 16;

// What one thread segment wrote to one cache line.
struct CacheLineWriter {
  uint64_t parts;
  uint64_t writes;
  // A uniform sample of the parts at which the writes start. It distinguishes the thread's own
  // counters from other threads' counters that it only zeroed or summed once.
  std::array<uint8_t, kSampledWrites> starts;
  SiteId site;  // of the write in starts[0]
  PathId path;
  SegmentId segment;  // 0 if there is none
  uint32_t next;      // 1 + the index of the cache line's next writer, or 0
};

// Logs the writers of each cache line in one process image.
class WriterLog {
 public:
  // Adds a counted run of a segment. `line_numbers` are the numbers of its distinct cache lines.
  void add(const TouchRun& run, const RunLinks& links, const RunDetails& details,
           const uint32_t* line_numbers, SegmentId segment);

  // Appends the writers of each cache line that has several. The last of each has a `next` of 0.
  // `addresses` gets the address of each such line, in cache lines.
  void collect(std::vector<CacheLineWriter>& shared, std::vector<uint64_t>& addresses);

 private:
  CacheLineWriter& writer_of(uint32_t line_number, const uint64_t& address, SegmentId segment);

  ZeroedArray<CacheLineWriter> latest_;  // by cache line number
  std::vector<CacheLineWriter> other_writers_;
  std::vector<std::pair<uint32_t, uint64_t>> shared_lines_;  // each one's number and address
};

struct Contention {
  uint64_t writes = 0;
  std::vector<size_t> lines;  // cache lines, numbered in the order that they were judged
  uint64_t threads = 0;       // the most on one of those cache lines
};

// A write is contended if another thread's write to other parts of the cache line could precede it.
// `in_team` says for each call path whether it is inside an OpenMP parallel region.
std::map<SiteId, Contention> judge_sharing(std::span<const CacheLineWriter> shared,
                                           const std::vector<ThreadSegment>& segments,
                                           const std::vector<bool>& in_team);

}  // namespace footfall
