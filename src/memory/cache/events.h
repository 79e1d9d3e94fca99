// What a cache is asked, and what it tells of.
#pragma once

#include <cstdint>

namespace footfall {

// One thread's use of a cache line or a page during an epoch. Requests are in order of first use.
struct CacheRequest {
  enum class Kind : uint32_t { kRead, kWrite };

  uint64_t line = 0;
  uint32_t last_use = 0;  // its position in the epoch
  Kind kind = Kind::kRead;
};

struct CacheEvent {
  enum class Kind : uint16_t {
    // The caches allocate on every miss, so each of these two also tells of a fill.
    kMiss,
    kCoherenceMiss,  // It would have hit if another thread had not written the line.
    kEviction,       // A clean line has left to make room.
    kWriteback,      // A dirty line has left, or has come from above and was not there.
    kInvalidation,   // The request has taken the line from that level of another thread's caches.
    kPageFault,      // The miss in the TLB was the first touch of its page.
    kRefault,        // It is a page fault that takes the place of a page that was given back.
  };

  uint64_t line = 0;
  uint32_t origin = 0;  // the index of the request that caused it
  Kind kind = Kind::kMiss;
  uint16_t level = 0;  // The TLB comes after the last cache.

  bool is_miss() const { return kind <= Kind::kCoherenceMiss; }
};

}  // namespace footfall
