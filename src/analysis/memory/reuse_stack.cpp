#include "analysis/memory/reuse_stack.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "analysis/memory/bit_counts.h"
#include "analysis/memory/run_distances.h"
#include "base/isa.h"

namespace footfall {

namespace {

constexpr size_t kPrefetchDistance = 16;
constexpr LanesBelow<uint32_t, 16> kBelowChild;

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
      add_lanes(sum, &counts[lane]);
      add_lanes(sum, &kBelowChild.rows[child % kFanOut][lane]);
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

void ReuseStack::measure(const RunLinks& links, std::span<const uint32_t> numbers,
                         size_t line_count, uint32_t* distances) {
  measure_inside_run(links.previous, distances);
  positions_.grow(line_count);
  if (next_ + numbers.size() > dead_.size() * 64) renumber();

  with_best_isa([this, &links, numbers, distances](auto isa) {
    constexpr size_t kBytes = decltype(isa)::kBytes;
    // The lines take their new positions in the order of their last touches.
    std::array<uint64_t, kRunWords> is_last{};
    for (const uint16_t last : links.lasts) is_last[last / 64] |= uint64_t{1} << (last % 64);
    std::array<uint32_t, kRunWords> before;
    const BitRanks ranks({is_last.data(), links.previous.size() / 64 + 1}, before.data());

    const uint16_t* firsts = links.firsts.data();
    const uint16_t* lasts = links.lasts.data();
    for (size_t k = 0; k < numbers.size(); ++k) {
      if (k + 2 * kPrefetchDistance < numbers.size()) {
        __builtin_prefetch(&positions_[numbers[k + 2 * kPrefetchDistance]]);
        const size_t word = positions_[numbers[k + kPrefetchDistance]] / 64;
        __builtin_prefetch(&dead_[word]);
        __builtin_prefetch(&nodes_[word / kFanOut]);
      }
      const uint32_t old = std::exchange(positions_[numbers[k]], next_ + ranks.below(lasts[k]));
      distances[firsts[k]] = old == 0 ? kColdDistance : k + retire<kBytes>(old);
    }
  });
  next_ += numbers.size();
}

}  // namespace footfall
