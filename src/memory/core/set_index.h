#pragma once

#include <cstdint>

namespace footfall {

// Computes a cache line number modulo the number of sets, with a mask where possible.
class SetIndex {
 public:
  explicit SetIndex(uint64_t sets) : sets_(sets), mask_((sets & (sets - 1)) == 0 ? sets - 1 : 0) {}

  uint64_t count() const { return sets_; }
  uint64_t of(uint64_t line) const {
    if (mask_ != 0) [[likely]] {
      return line & mask_;
    }
    return line % sets_;
  }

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

}  // namespace footfall
