// One set-associative cache: LRU, write-allocate, write-back. It takes a list of requests and
// gives the list for the next level, so a hierarchy is simulated a level at a time. Sets are
// independent, which is how it splits.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace footfall {

struct CacheRequest {
  enum class Kind : uint32_t {
    kLookup,     // a read, or a miss in the level above
    kStore,      // a lookup that leaves the line dirty
    kWriteback,  // makes the line dirty if it is here, and otherwise goes on down
  };

  uint64_t line = 0;
  uint32_t origin = 0;  // the caller's number for the touch that caused it
  Kind kind = Kind::kLookup;
};

// The line number modulo the number of sets, without a division where a mask will do.
class SetIndex {
 public:
  explicit SetIndex(uint64_t sets) : sets_(sets), mask_((sets & (sets - 1)) == 0 ? sets - 1 : 0) {}

  uint64_t count() const { return sets_; }

  // Calls `use` with a function from line to set, chosen once for a whole loop.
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

  // Writes a kLookup for each miss, followed by a kWriteback if it evicted a dirty line, and
  // returns how many it wrote. `out` needs room for two for each request.
  virtual size_t serve(std::span<const CacheRequest> requests, CacheRequest* out) = 0;
};

}  // namespace footfall
