// Labels the misses that a hardware prefetcher would have foreseen. It changes no cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace footfall {

// Follows the misses of one instruction.
class StrideDetector {
 public:
  // Returns the length of the step in lines if it is regular, and otherwise 0.
  uint64_t follow(uint64_t line) {
    const uint64_t step = line - std::exchange(line_, line);
    // A step that is not a whole number of lines takes two neighbouring values in turn.
    return step - std::exchange(step_, step) + 1 <= 2 ? std::min(step, -step) : 0;
  }

 private:
  uint64_t line_ = 0;
  uint64_t step_ = UINT64_MAX / 2;
};

// Follows one thread's misses in each of the pages where it has lately had some.
class StreamDetector {
 public:
  struct Stream {
    uint64_t line = 0;
    int8_t direction = 0;
    bool is_fresh = false;  // The kernel has just cleared the page, so a near cache holds it.

    // Returns whether this is at least the third miss in a row that goes the same way.
    bool follow(uint64_t next) {
      constexpr uint64_t kLongestStep = 2;
      const uint64_t step = next - std::exchange(line, next);
      const int8_t now =
          static_cast<int>(step - 1 < kLongestStep) - static_cast<int>(-step - 1 < kLongestStep);
      return std::exchange(direction, now) * now > 0;
    }
  };

  // `page_shift` is log2 of the lines in 4 KiB.
  Stream& stream_of(uint64_t line, unsigned page_shift) {
    Stream& stream = streams_[(line >> page_shift) * 0x9e3779b97f4a7c15 >> (64 - kStreamBits)];
    stream.is_fresh &= (stream.line ^ line) >> page_shift == 0;
    return stream;
  }

 private:
  static constexpr unsigned kStreamBits = 6;

  std::array<Stream, size_t{1} << kStreamBits> streams_{};
};

}  // namespace footfall
