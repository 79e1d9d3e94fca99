#include "memory/core/reuse_stack.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/isa.h"
#include "memory/core/bit_counts.h"
#include "memory/core/flat_map.h"

namespace footfall {

namespace {

constexpr size_t kWordsThatStayCached = 4096;
constexpr LanesBelow<uint32_t, 16> kBelowChild;

}  // namespace

// A view of dead_ and nodes_ as plain pointers, which a hot loop can keep in registers.
struct ReuseStack::Tree {
  uint64_t* dead;
  std::array<Node*, kMaxLevels> levels;
  size_t level_count;

  void prefetch(uint32_t position) const {
    __builtin_prefetch(&dead[position / 64]);
    __builtin_prefetch(&levels[0][position / 64 / kFanOut]);
  }

  // Marks `position` dead, and returns the number of dead positions after it.
  template <size_t VectorBytes>
  uint32_t kill(uint32_t position) const {
    size_t child = position / 64;
    uint32_t count = bits_above(dead[child], position);
    dead[child] |= uint64_t{1} << (position % 64);
#pragma GCC unroll 7
    for (size_t level = 0; level < kMaxLevels; ++level, child /= kFanOut) {
      if (level == level_count) break;
      auto& counts = levels[level][child / kFanOut].dead_after;
      count += counts[child % kFanOut];
      for (size_t lane = 0; lane < kFanOut; lane += VectorBytes / sizeof(uint32_t)) {
        Vector<uint32_t, VectorBytes> sum{};
        add_lanes(sum, &counts[lane]);
        add_lanes(sum, &kBelowChild.rows[child % kFanOut][lane]);
        std::memcpy(&counts[lane], &sum, sizeof sum);
      }
    }
    return count;
  }
};

void ReuseStack::renumber() {
  const uint64_t lines = positions_.size();
  if (dead_.size() > 0) {
    std::vector<uint32_t> before(dead_.size());
    with_best_isa([&](auto) {
      // Position 0 is never killed, so it keeps its number and the others start from 1.
      const BitRanks dead(dead_.span(), before.data());
      for (uint32_t& position : positions_.span()) position -= dead.below(position);
      next_ -= dead.below(next_ - 1);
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

std::vector<uint32_t> ReuseStack::newest(size_t count) const {
  std::vector<uint32_t> numbers(positions_.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto position = [this](uint32_t number) { return positions_[number]; };
  const auto first = numbers.end() - static_cast<ptrdiff_t>(std::min(count, numbers.size()));
  std::ranges::nth_element(numbers, first, {}, position);
  std::ranges::sort(first, numbers.end(), {}, position);
  return {first, numbers.end()};
}

void ReuseStack::measure(const RunLinks& links, std::span<const uint32_t> numbers,
                         size_t cache_line_count, uint32_t* distances) {
  positions_.grow(cache_line_count);
  if (next_ + numbers.size() > dead_.size() * 64) renumber();

  with_best_isa([this, links, numbers, distances](auto isa) {
    // The cache lines get their new positions in the order of their last touches.
    const size_t words = links.previous.size() / 64 + 1;
    std::array<uint8_t, kMaxRunTouches + 1> is_last;
    std::fill_n(is_last.begin(), words * 64, 0);
    for (const uint16_t last : links.lasts) is_last[last] = 1;
    std::array<uint64_t, kRunWords> last_bits;
    for (size_t word = 0; word < words; ++word)
      last_bits[word] = bytes_above(&is_last[word * 64], 0);
    std::array<uint32_t, kRunWords> before;
    const BitRanks ranks({last_bits.data(), words}, before.data());

    const size_t count = numbers.size();
    const auto next = static_cast<uint32_t>(next_);
    uint32_t* const positions = positions_.data();
    std::array<uint32_t, kMaxRunTouches> olds;
    for (size_t k = 0; k < count; ++k) {
      if (k + kPrefetchDistance < count)
        __builtin_prefetch(&positions[numbers[k + kPrefetchDistance]]);
      olds[k] = std::exchange(positions[numbers[k]], next + ranks.below(links.lasts[k]));
    }

    Tree tree{dead_.data(), {}, levels_};
    for (size_t level = 0; level < levels_; ++level)
      tree.levels[level] = &nodes_[level_starts_[level]];
    const size_t prefetched = dead_.size() > kWordsThatStayCached ? count : 0;
    for (size_t k = 0; k < count; ++k) {
      if (k + kPrefetchDistance < prefetched) tree.prefetch(olds[k + kPrefetchDistance]);
      // Count the k cache lines seen earlier in the run, plus the live positions after the old one.
      distances[links.firsts[k]] =
          olds[k] == 0 ? kColdDistance
                       : k + (next - 1 - olds[k]) - tree.kill<decltype(isa)::kBytes>(olds[k]);
    }
  });
  next_ += numbers.size();
}

}  // namespace footfall
