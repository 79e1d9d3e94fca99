// One set-associative cache: LRU, write-allocate, write-back. It takes a list of requests and
// produces the list for the next level, so a hierarchy is simulated one level at a time. Sets are
// independent of each other, so the work can be partitioned by set.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace footfall {

struct CacheRequest {
  enum class Kind : uint32_t {
    kLookup,     // a read, or a miss in the level above
    kStore,      // a lookup that leaves the cache line dirty
    kWriteback,  // dirties the cache line if present; otherwise passes to the next level
  };

  uint64_t line = 0;
  uint32_t origin = 0;  // the caller's number for the touch that caused it
  Kind kind = Kind::kLookup;
};

// Computes a cache line number modulo the number of sets, with a mask where possible.
class SetIndex {
 public:
  explicit SetIndex(uint64_t sets) : sets_(sets), mask_((sets & (sets - 1)) == 0 ? sets - 1 : 0) {}

  uint64_t count() const { return sets_; }

  // Calls `use` with a function from cache line to set, so that a loop need not choose each time.
  template <class Use>
  void dispatch(Use use) const {
    if (mask_ != 0) return use([mask = mask_](uint64_t line) { return line & mask; });
    use([sets = sets_](uint64_t line) { return line % sets; });
  }

 private:
  uint64_t sets_;
  uint64_t mask_;
};

class Cache {
 public:
  static std::unique_ptr<Cache> create(uint64_t sets, uint32_t ways, uint64_t cache_line_bytes);
  virtual ~Cache() = default;

  // Writes a kLookup for each miss, followed by a kWriteback if it evicted a dirty cache line, and
  // returns the number written. `out` needs room for twice as many requests as there are.
  virtual size_t serve(std::span<const CacheRequest> requests, CacheRequest* out) = 0;
};

}  // namespace footfall
