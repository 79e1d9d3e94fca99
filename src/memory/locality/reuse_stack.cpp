#include "memory/locality/reuse_stack.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/isa.h"
#include "memory/core/flat_map.h"
#include "memory/locality/bit_counts.h"

namespace footfall {

namespace {

template <size_t Level>
using Count = std::conditional_t<(Level < 2), uint16_t, uint32_t>;

constexpr size_t fan_out_at(size_t level) { return level < 2 ? 32 : 16; }

template <class T>
constexpr LanesBelow<T, 64 / sizeof(T)> kBelowChild;

}  // namespace

// A view of dead_ and nodes_ as plain pointers, which a hot loop can keep in registers.
template <size_t Levels>
struct ReuseStack::Tree {
  uint64_t* dead;
  std::array<Node*, Levels> nodes;  // Each level's counts are in one row, by child.

  explicit Tree(ReuseStack& stack) : dead(stack.dead_.data()) {
    for (size_t level = 0; level < Levels; ++level)
      nodes[level] = &stack.nodes_[stack.level_starts_[level]];
  }

  void prefetch(size_t position) const {
    __builtin_prefetch(&dead[position / 64]);
    __builtin_prefetch(&nodes[0][position / 64 / fan_out_at(0)]);
  }

  // Counts more dead positions in that child, and returns the number in later ones.
  template <size_t VectorBytes, size_t Level, class Number>
  uint32_t count_in(size_t child, Number more) const {
    using Lanes = Vector<Count<Level>, VectorBytes>;
    constexpr size_t kFanOut = fan_out_at(Level);
    constexpr bool kIsRoot = Level + 1 == Levels;
    auto* const counts = reinterpret_cast<Count<Level>*>(nodes[Level]);
    const uint32_t count = counts[child];
    auto* const node = reinterpret_cast<Lanes*>(counts + (kIsRoot ? 0 : child & ~(kFanOut - 1)));
    const auto* const row = reinterpret_cast<const Lanes*>(
        &kBelowChild<Count<Level>>.rows[kIsRoot ? child : child % kFanOut]);
    for (size_t part = 0; part < sizeof(Node) / VectorBytes; ++part)
      node[part] += row[part] * static_cast<Count<Level>>(more);
    if constexpr (!kIsRoot) return count + count_in<VectorBytes, Level + 1>(child / kFanOut, more);
    return count;
  }

  // Marks so many positions of one word dead, and returns the number that were dead after them.
  template <size_t VectorBytes, class Number>
  uint32_t kill(size_t position, Number count) const {
    const uint64_t bits = dead[position / 64];
    dead[position / 64] = bits | UINT64_MAX >> (64 - count) << position % 64;
    return std::popcount(bits >> position % 64) + count_in<VectorBytes, 0>(position / 64, count);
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
  const size_t words = std::clamp<uint64_t>(6 * lines / 64, 1024, uint64_t{1} << 26);
  size_t nodes = 0;
  levels_ = 0;
  // There is code for two, three, four and six levels.
  for (size_t children = words; children > 1 || levels_ == kMaxLevels - 1;) {
    children = (children + fan_out_at(levels_) - 1) / fan_out_at(levels_);
    level_starts_[levels_++] = nodes;
    nodes += children;
  }
  dead_.grow(words);
  nodes_.grow(nodes);
  std::ranges::fill(dead_.span(), 0);
  std::ranges::fill(nodes_.span(), Node{});
}

std::vector<uint32_t> ReuseStack::newest(size_t count) const {
  std::vector<uint32_t> numbers;
  for (uint32_t number = 0; number < positions_.size(); ++number) {
    if (positions_[number] != 0) numbers.push_back(number);
  }
  const auto position = [this](uint32_t number) { return positions_[number]; };
  const auto first = numbers.end() - static_cast<ptrdiff_t>(std::min(count, numbers.size()));
  std::ranges::nth_element(numbers, first, {}, position);
  std::ranges::sort(first, numbers.end(), {}, position);
  return {first, numbers.end()};
}

// Replaces each line's old position with its distance.
template <size_t Levels>
void ReuseStack::count_later(size_t count, uint32_t* distances) {
  with_best_isa([this, count, distances](auto isa) {
    const Tree<Levels> tree(*this);
    constexpr size_t kBytes = decltype(isa)::kBytes;
    // The k cache lines seen earlier in the run count too.
    const auto latest = static_cast<uint32_t>(next_ - 1);
    // A sweep meets its lines in the order that it did last time, and they all have one distance.
    uint32_t in_order = 0;
    for (size_t k = 1; k < count; ++k) in_order += distances[k] == distances[k - 1] + 1 ? 1 : 0;
    if (3 * in_order > 2 * count) {
      for (size_t k = 0, end = 1; k < count; k = end++) {
        const uint32_t old = distances[k];
        const size_t most = old == 0 ? end : std::min<size_t>(count, k + 64 - old % 64);
        while (end < most && distances[end] - old == end - k) ++end;
        std::fill(
            distances + k, distances + end,
            old == 0 ? kColdDistance : latest + k - old - tree.template kill<kBytes>(old, end - k));
      }
      return;
    }
    for (size_t k = 0; k < count; ++k) {
      if (Levels > 3 && k + kPrefetchDistance < count)
        tree.prefetch(distances[k + kPrefetchDistance]);
      const uint32_t old = distances[k];
      constexpr std::integral_constant<size_t, 1> kOne;
      distances[k] =
          old == 0 ? kColdDistance : latest + k - old - tree.template kill<kBytes>(old, kOne);
    }
  });
}

void ReuseStack::measure(const DistinctLines& lines, uint32_t* distances) {
  const std::span<const uint32_t> numbers = lines.numbers;
  const size_t count = numbers.size();
  positions_.grow(lines.cache_line_count);
  if (next_ + numbers.size() > dead_.size() * 64) renumber();

  with_best_isa([this, numbers, lasts = lines.lasts, words = lines.touches / 64 + 1,
                 distances](auto) {
    // The cache lines get their new positions in the order of their last touches.
    std::array<uint64_t, kEpochWords> last_bits;
    if (numbers.size() < 4 * words || words > kRunWords) {
      std::fill_n(last_bits.begin(), words, 0);
      for_each_loaded(lasts, numbers.size(), [&](size_t, size_t last) {
        last_bits[last / 64] |= uint64_t{1} << last % 64;
      });
    } else {
      // With many bits for each word, setting them would make a long chain of stores and loads.
      std::array<uint8_t, kMaxRunTouches + 1> is_last;
      std::fill_n(is_last.begin(), words * 64, 0);
      for_each_loaded(lasts, numbers.size(), [&](size_t, size_t last) { is_last[last] = 1; });
      for (size_t word = 0; word < words; ++word)
        last_bits[word] = bytes_above(&is_last[word * 64], 0);
    }
    std::array<uint32_t, kEpochWords> before;
    const BitRanks ranks({last_bits.data(), words}, before.data());

    const auto next = static_cast<uint32_t>(next_);
    uint32_t* const positions = positions_.data();
    for (size_t k = 0; k < numbers.size(); ++k) distances[k] = next + ranks.below(lasts[k]);
    for_each_loaded(numbers.data(), numbers.size(),
                    [=](size_t k, size_t number) { std::swap(distances[k], positions[number]); });
  });
  if (levels_ == 2) count_later<2>(count, distances);
  if (levels_ == 3) count_later<3>(count, distances);
  if (levels_ == 4) count_later<4>(count, distances);
  if (levels_ == kMaxLevels) count_later<kMaxLevels>(count, distances);
  next_ += numbers.size();
}

}  // namespace footfall
