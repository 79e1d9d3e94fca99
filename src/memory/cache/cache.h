// One set-associative cache: LRU, write-allocate, write-back. Each level takes a list and gives a
// list for the next, so a hierarchy is simulated one level at a time.
//
// A line that is invalidated keeps its entry until that ages out. So a coherence miss is exactly a
// miss that there would not have been without the other thread's write.
#pragma once

#include <memory>
#include <span>

#include "memory/cache/events.h"

namespace footfall {

struct CacheGeometry {
  uint64_t sets = 0;
  uint32_t ways = 0;
  uint64_t line_bytes = 0;
  uint8_t level = 0;  // for its events
  bool tells_clean_evictions = false;
};

// A level below the first, or any cache that is asked one touch at a time.
class Cache {
 public:
  static std::unique_ptr<Cache> create(const CacheGeometry& geometry);
  virtual ~Cache() = default;

  // Looks up the misses of the level above, and takes its write-backs. Returns the end of the
  // events that it has written to `out`, which are two at most for a miss and one for a write-back.
  virtual CacheEvent* serve(std::span<const CacheEvent> above, CacheEvent* out) = 0;
  // Returns whether it held the line.
  virtual bool invalidate(uint64_t line) = 0;
  // Starts to fetch the simulator's own data about the line.
  virtual void prefetch(uint64_t /*line*/) const {}
};

// The first level or the TLB, which is asked one epoch at a time.
class FirstCache {
 public:
  static std::unique_ptr<FirstCache> create(const CacheGeometry& geometry);
  virtual ~FirstCache() = default;

  // No set may get more distinct lines than it has ways. Unless this is a TLB, it writes to
  // `places` which entry holds each request's line. It writes to `out` two events at most for each
  // request. Returns the end of those.
  virtual CacheEvent* serve(const CacheRequests& requests, uint32_t* places, CacheEvent* out) = 0;
  virtual bool invalidate(uint64_t line) = 0;
  // Frees the entries of the lines from `first` to `last`, without any event.
  virtual void forget(uint64_t first, uint64_t last) = 0;
};

}  // namespace footfall
