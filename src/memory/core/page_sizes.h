#pragma once

#include <array>

#include "memory/core/config.h"
#include "memory/core/mappings.h"

namespace footfall {

// Tells the size of the page that holds each cache line of one process image. It follows from what
// the program asked for and from the machine's setting, so it is the same in every run.
class PageSizes {
 public:
  static constexpr unsigned kUnknown = 64;

  explicit PageSizes(const MemoryConfig& config);

  // Call this after each change of the mappings, which must outlive the lookups.
  void follow(const Mappings& mappings);

  // Returns log2 of the number of cache lines in the page.
  unsigned shift_of(uint64_t line) {
    if (const unsigned shift = known_shift_of(line); shift != kUnknown) return shift;
    const uint64_t frame = line >> frame_shift_;
    return (known_[frame % known_.size()] = {frame, version_, judge(frame)}).shift;
  }

  // The same for a hot loop. It returns kUnknown if shift_of() must be asked.
  unsigned known_shift_of(uint64_t line) const {
    if (mappings_ == nullptr) return small_shift_;
    const uint64_t frame = line >> frame_shift_;
    const Known& known = known_[frame % known_.size()];
    if (known.frame != frame || known.version != version_) [[unlikely]] {
      return kUnknown;
    }
    return known.shift;
  }

 private:
  // A frame is an aligned range of the size of a transparent huge page.
  static constexpr unsigned kFrameBits = 21;

  struct Known {
    uint64_t frame = 0;
    uint32_t version = 0;
    uint32_t shift = 0;
  };

  uint32_t judge(uint64_t frame) const;

  bool is_fixed_;
  HugePagePolicy policy_;
  unsigned line_shift_;
  unsigned small_shift_;
  unsigned frame_shift_;
  const Mappings* mappings_ = nullptr;  // It is null while all pages are small.
  uint32_t version_ = 1;
  std::array<Known, 512> known_{};
};

}  // namespace footfall
