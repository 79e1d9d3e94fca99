// What a cache is asked, and what it tells of.
#pragma once

#include <cstddef>
#include <cstdint>

namespace footfall {

// One thread's uses of cache lines or pages during an epoch, as columns in the order of first use.
// Each column has room for its padded() count.
struct CacheRequests {
  size_t count = 0;
  uint32_t touches = 0;  // of the epoch
  const uint64_t* lines = nullptr;
  const uint16_t* last_uses = nullptr;  // positions in the epoch
  // 1 for a write and 0 for a read. It is null for a TLB, where one page may have many requests.
  const uint16_t* writes = nullptr;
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
    kUnknownPage,    // The miss in the TLB was on a page that came into memory in a gap.
  };

  uint64_t line = 0;
  uint32_t origin = 0;  // the index of the request that caused it
  Kind kind = Kind::kMiss;
  uint16_t level = 0;  // The TLB comes after the last cache.

  bool is_miss() const { return kind <= Kind::kCoherenceMiss; }
};

}  // namespace footfall
