#include "memory/locality/live_positions.h"

#include <algorithm>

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
template <size_t Levels, size_t VectorBytes>
struct LivePositions::Tree {
  template <size_t Level>
  using Lanes = Vector<Count<Level>, VectorBytes>;
  static constexpr size_t kParts = sizeof(Node) / VectorBytes;

  uint64_t* dead;
  std::array<Node*, Levels> nodes;  // Each level's counts are in one row, by child.
  // Every kill changes the root, and would otherwise wait for the last one's store.
  Lanes<Levels - 1> root[kParts];

  explicit Tree(LivePositions& live) : dead(live.dead_.data()) {
    for (size_t level = 0; level < Levels; ++level)
      nodes[level] = &live.nodes_[live.level_starts_[level]];
    for (size_t part = 0; part < kParts; ++part)
      root[part] = reinterpret_cast<Lanes<Levels - 1>*>(nodes[Levels - 1])[part];
  }

  void prefetch(size_t position) const {
    __builtin_prefetch(&dead[position / 64]);
    __builtin_prefetch(&nodes[0][position / 64 / fan_out_at(0)]);
  }

  // Counts more dead positions in that child, and returns the number in later ones.
  template <size_t Level, class Number>
  uint32_t count_in(size_t child, Number more) {
    constexpr size_t kFanOut = fan_out_at(Level);
    constexpr bool kIsRoot = Level + 1 == Levels;
    auto* const counts = reinterpret_cast<Count<Level>*>(nodes[Level]);
    const uint32_t count = counts[child];
    auto* const node =
        reinterpret_cast<Lanes<Level>*>(counts + (kIsRoot ? 0 : child & ~(kFanOut - 1)));
    const auto* const row = reinterpret_cast<const Lanes<Level>*>(
        &kBelowChild<Count<Level>>.rows[kIsRoot ? child : child % kFanOut]);
    for (size_t part = 0; part < kParts; ++part) {
      const Lanes<Level> added = row[part] * static_cast<Count<Level>>(more);
      if constexpr (kIsRoot) {
        node[part] = root[part] += added;
      } else {
        node[part] += added;
      }
    }
    if constexpr (!kIsRoot) return count + count_in<Level + 1>(child / kFanOut, more);
    return count;
  }

  // Marks so many positions of one word dead, and returns the number that were dead after them.
  template <class Number>
  uint32_t kill(size_t position, Number count) {
    const uint64_t bits = dead[position / 64];
    dead[position / 64] = bits | UINT64_MAX >> (64 - count) << position % 64;
    return std::popcount(bits >> position % 64) + count_in<0>(position / 64, count);
  }
};

void LivePositions::restart(size_t live, uint64_t room) {
  next_ = live + 1;
  const size_t words = std::max<uint64_t>(std::min(room / 64, uint64_t{1} << 26), dead_.size());
  size_t nodes = 0;
  levels_ = 0;
  // There is code for two, three, four and six levels.
  for (size_t children = words; children > 1 || levels_ == 1 || levels_ == kMaxLevels - 1;) {
    children = (children + fan_out_at(levels_) - 1) / fan_out_at(levels_);
    level_starts_[levels_++] = nodes;
    nodes += children;
  }
  dead_.grow(words);
  nodes_.grow(nodes);
  std::ranges::fill(dead_.span(), 0);
  std::ranges::fill(nodes_.span(), Node{});
}

// Replaces each line's old position with its distance.
template <size_t Levels>
void LivePositions::count_later(size_t count, uint32_t* distances) {
  with_best_isa([this, count, distances](auto isa) {
    Tree<Levels, decltype(isa)::kBytes> tree(*this);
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
        std::fill(distances + k, distances + end,
                  old == 0 ? kColdDistance : latest + k - old - tree.kill(old, end - k));
      }
      return;
    }
    for (size_t k = 0; k < count; ++k) {
      if (Levels > 3 && k + kPrefetchDistance < count)
        tree.prefetch(distances[k + kPrefetchDistance]);
      const uint32_t old = distances[k];
      constexpr std::integral_constant<size_t, 1> kOne;
      distances[k] = old == 0 ? kColdDistance : latest + k - old - tree.kill(old, kOne);
    }
  });
}

void LivePositions::move_on(std::span<uint32_t> positions) {
  const size_t count = positions.size();
  if (levels_ == 2) count_later<2>(count, positions.data());
  if (levels_ == 3) count_later<3>(count, positions.data());
  if (levels_ == 4) count_later<4>(count, positions.data());
  if (levels_ == kMaxLevels) count_later<kMaxLevels>(count, positions.data());
  next_ += count;
}

}  // namespace footfall
