// A touch's distance is the number of touches in the gap since the previous touch of its cache
// line, minus those whose own previous touch is also in the gap.
//
// Three touches in four are near, with a gap of at most kNear. Their distances are found a vector
// at a time, by comparison with each of the preceding touches. Far touches are handled one by one,
// using a bitmap of the positions at which the gaps of earlier far touches start.
#include "memory/locality/run_distances.h"

#include "base/isa.h"
#include "memory/locality/bit_counts.h"

namespace footfall {

namespace {

constexpr size_t kNear = 32;
constexpr uint8_t kFar = 64;    // the gap recorded for a reuse that is not near
constexpr uint8_t kFirst = 63;  // the gap recorded for a first touch
constexpr size_t kMargin = 64;
constexpr LanesBelow<uint16_t, kRunWords> kBelowWord;

struct Gaps {
  alignas(64) std::array<uint8_t, kMargin + kMaxRunTouches + 1 + kMargin> storage;
  uint8_t* of_touch() { return &storage[kMargin]; }
};

void find_gaps(std::span<const uint16_t> previous, uint8_t* __restrict gaps) {
  std::fill_n(gaps - kMargin, kMargin, kFirst);
  uint16_t position = 1;
  for (size_t i = 0; i < previous.size(); ++i, ++position) {
    const auto gap = static_cast<uint16_t>(position - previous[i]);
    const uint16_t reuse = gap <= kNear ? gap : kFar;
    gaps[i] = previous[i] == 0 ? kFirst : reuse;
  }
  std::fill_n(gaps + previous.size(), kMargin, kFirst);
}

template <size_t VectorBytes>
void measure_near(const uint8_t* gaps, size_t touches, uint32_t* __restrict distances) {
  using Lanes = Vector<int8_t, VectorBytes>;
  alignas(64) std::array<uint8_t, kMaxRunTouches + 1> near;
  for (size_t at = 0; at < touches; at += VectorBytes) {
    Lanes gap{};
    add_lanes(gap, gaps + at);
    Lanes sums[2] = {gap - 1, {}};
#pragma GCC unroll 32
    for (size_t back = 1; back < kNear - 1; ++back) {
      Lanes theirs{};
      add_lanes(theirs, gaps + at - back);
      sums[back % 2] += theirs + static_cast<int8_t>(back) < gap;  // true is -1
    }
    sums[0] += sums[1];
    std::memcpy(&near[at], &sums[0], VectorBytes);
  }
  std::copy_n(near.begin(), touches, distances);
}

// Counts the near touches at or after `position` whose previous touch is before `position`.
uint32_t near_across(const uint8_t* gaps, size_t position) {
  constexpr Bytes16 kLanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Bytes16 low = load_bytes16(gaps + position);
  const Bytes16 high = load_bytes16(gaps + position + 16);
  return std::popcount(lane_bits((low > kLanes) & (low <= int8_t{kNear})) |
                       lane_bits((high > kLanes + 16) & (high <= int8_t{kNear})) << 16);
}

template <size_t VectorBytes>
void measure_far(std::span<const uint16_t> previous, const uint8_t* gaps, uint32_t* distances) {
  const size_t words = previous.size() / 64 + 1;
  std::array<uint64_t, kRunWords> not_near_bits;
  for (size_t word = 0; word < words; ++word)
    not_near_bits[word] = bytes_above(gaps + word * 64, kNear);
  std::array<uint32_t, kRunWords> before;
  const BitRanks not_near({not_near_bits.data(), words}, before.data());

  constexpr size_t kLanes = VectorBytes / sizeof(uint16_t);
  std::array<uint64_t, kRunWords> dead{};
  Vector<uint16_t, VectorBytes> counts[kRunWords / kLanes] = {};  // stay in registers
  alignas(64) std::array<uint16_t, kRunWords> dead_after{};       // a copy, indexed by word
  for_each_above(gaps, previous.size(), kFar - 1, [&](size_t i) {
    const size_t start = previous[i];  // of the gap
    const size_t word = start / 64;
    const uint64_t bits = dead[word];
    distances[i] = not_near.below(i) - not_near.below(start) + near_across(gaps, start) -
                   bits_above(bits, start) - dead_after[word];
    dead[word] = bits | uint64_t{1} << (start % 64);
#pragma GCC unroll 8
    for (size_t part = 0; part < kRunWords / kLanes; ++part) {
      add_lanes(counts[part], &kBelowWord.rows[word][part * kLanes]);
      std::memcpy(&dead_after[part * kLanes], &counts[part], VectorBytes);
    }
  });
}

}  // namespace

void measure_inside_run(std::span<const uint16_t> previous, uint32_t* distances) {
  with_best_isa([previous, distances](auto isa) {
    Gaps gaps;
    find_gaps(previous, gaps.of_touch());
    measure_near<decltype(isa)::kBytes>(gaps.of_touch(), previous.size(), distances);
    measure_far<decltype(isa)::kBytes>(previous, gaps.of_touch(), distances);
  });
}

}  // namespace footfall
