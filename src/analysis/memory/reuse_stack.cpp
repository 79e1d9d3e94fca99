#include "analysis/memory/reuse_stack.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr size_t kRunWords = (kMaxRunTouches + 1) / 64;
constexpr size_t kPrefetchDistance = 16;

// Row i has 1 in the lanes below i.
template <class T, size_t Lanes>
struct alignas(64) Below {
  std::array<std::array<T, Lanes>, Lanes> rows{};
  constexpr Below() {
    for (size_t i = 0; i < Lanes; ++i) std::fill_n(rows[i].begin(), i, 1);
  }
};
constexpr Below<uint16_t, kRunWords> kBelowWord;
constexpr Below<uint32_t, 16> kBelowChild;

template <class V>
void add_to(V& sum, const void* addend) {
  V lanes;
  std::memcpy(&lanes, addend, sizeof lanes);
  sum += lanes;
}

uint32_t bits_above(uint64_t word, uint32_t position) {
  return std::popcount(word >> (position % 64) >> 1);
}

using RunBits = std::array<uint64_t, kRunWords>;

// Touch i has position i + 1. A first touch kills position 0, which nothing counts, and so gets
// the number of distinct lines before it in the run.
template <size_t VectorBytes>
void measure_inside(std::span<const uint16_t> previous, RunBits& dead, uint32_t* distances) {
  constexpr size_t kLanes = VectorBytes / sizeof(uint16_t);
  Vector<uint16_t, VectorBytes> counts[kRunWords / kLanes] = {};  // stay in registers
  alignas(64) std::array<uint16_t, kRunWords> dead_after{};       // their copy, to index
  for (size_t i = 0; i < previous.size(); ++i) {
    const size_t position = previous[i];
    const size_t word = position / 64;
    const uint64_t bits = dead[word];
    distances[i] = i - position - bits_above(bits, position) - dead_after[word];
    dead[word] = bits | uint64_t{1} << (position % 64);
#pragma GCC unroll 8
    for (size_t part = 0; part < kRunWords / kLanes; ++part) {
      add_to(counts[part], &kBelowWord.rows[word][part * kLanes]);
      std::memcpy(&dead_after[part * kLanes], &counts[part], VectorBytes);
    }
  }
}

// Counts the live positions of a bitmap of dead ones, up to any point.
class LiveRanks {
 public:
  // `before` has an entry for each word, which this fills.
  LiveRanks(std::span<const uint64_t> dead, uint32_t* before) : dead_(dead), before_(before) {
    uint32_t live = 0;
    for (size_t word = 0; word < dead.size(); ++word) {
      before[word] = live;
      live += std::popcount(~dead[word]);
    }
  }

  uint32_t below(uint32_t position) const {
    const uint64_t mask = (uint64_t{1} << (position % 64)) - 1;
    return before_[position / 64] + std::popcount(~dead_[position / 64] & mask);
  }

 private:
  std::span<const uint64_t> dead_;
  const uint32_t* before_;
};

}  // namespace

template <size_t VectorBytes>
uint32_t ReuseStack::retire(uint32_t position) {
  constexpr size_t kLanes = VectorBytes / sizeof(uint32_t);
  size_t child = position / 64;
  uint32_t dead = bits_above(dead_[child], position);
  dead_[child] |= uint64_t{1} << (position % 64);
  for (size_t level = 0; level < levels_; ++level, child /= kFanOut) {
    auto& counts = nodes_[level_starts_[level] + child / kFanOut].dead_after;
    dead += counts[child % kFanOut];
    for (size_t lane = 0; lane < kFanOut; lane += kLanes) {
      Vector<uint32_t, VectorBytes> sum{};
      add_to(sum, &counts[lane]);
      add_to(sum, &kBelowChild.rows[child % kFanOut][lane]);
      std::memcpy(&counts[lane], &sum, sizeof sum);
    }
  }
  return next_ - 1 - position - dead;
}

void ReuseStack::renumber() {
  const uint64_t lines = positions_.size();
  if (dead_.size() > 0) {
    std::vector<uint32_t> before(dead_.size());
    with_best_isa([&](auto) {
      // Position 0 is never killed, so it keeps its number and the others start from 1.
      const LiveRanks ranks(dead_.span(), before.data());
      for (uint32_t& position : positions_.span()) position = ranks.below(position);
      next_ = ranks.below(next_ - 1) + 1;
    });
  }
  const size_t words = std::clamp<uint64_t>(4 * lines / 64, 1024, uint64_t{1} << 26);
  size_t nodes = 0;
  levels_ = 0;
  for (size_t children = words; children > 1;) {
    level_starts_[levels_++] = nodes;
    children = (children + kFanOut - 1) / kFanOut;
    nodes += children;
  }
  dead_.grow(words);
  nodes_.grow(nodes);
  std::ranges::fill(dead_.span(), 0);
  std::ranges::fill(nodes_.span(), Node{});
}

void ReuseStack::measure(const RunLinks& links, std::span<const uint32_t> numbers,
                         size_t line_count, uint32_t* distances) {
  positions_.grow(line_count);
  if (next_ + numbers.size() > dead_.size() * 64) renumber();

  with_best_isa([this, &links, numbers, distances](auto isa) {
    constexpr size_t kBytes = decltype(isa)::kBytes;
    const size_t touches = links.previous().size();
    RunBits dead_inside{};
    measure_inside<kBytes>(links.previous(), dead_inside, distances);
    dead_inside[0] |= 1;
    std::array<uint32_t, kRunWords> before;
    const LiveRanks ranks({dead_inside.data(), touches / 64 + 1}, before.data());

    const uint16_t* firsts = links.firsts().data();
    const uint16_t* lasts = links.lasts().data();
    for (size_t k = 0; k < numbers.size(); ++k) {
      if (k + 2 * kPrefetchDistance < numbers.size()) {
        __builtin_prefetch(&positions_[numbers[k + 2 * kPrefetchDistance]]);
        const size_t word = positions_[numbers[k + kPrefetchDistance]] / 64;
        __builtin_prefetch(&dead_[word]);
        __builtin_prefetch(&nodes_[word / kFanOut]);
      }
      const uint32_t old = std::exchange(positions_[numbers[k]], next_ + ranks.below(lasts[k] + 1));
      distances[firsts[k]] = old == 0 ? kColdDistance : k + retire<kBytes>(old);
    }
  });
  next_ += numbers.size();
}

}  // namespace footfall
