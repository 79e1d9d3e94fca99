#include "memory/locality/reuse_stack.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"
#include "memory/locality/bit_counts.h"

namespace footfall {

void rank_last_touches(std::span<const uint16_t> lasts, size_t touches, uint16_t* ranks) {
  with_best_isa(
      [count = lasts.size(), lasts = lasts.data(), words = touches / 64 + 1, ranks](auto) {
        std::array<uint64_t, kEpochWords> last_bits;
        if (count < 4 * words || words > kRunWords) {
          std::fill_n(last_bits.begin(), words, 0);
          for_each_loaded(lasts, count, [&](size_t, size_t last) {
            last_bits[last / 64] |= uint64_t{1} << last % 64;
          });
        } else {
          // With many bits for each word, setting them would make a long chain of stores and loads.
          std::array<uint8_t, kMaxRunTouches + 1> is_last;
          std::fill_n(is_last.begin(), words * 64, 0);
          for_each_loaded(lasts, count, [&](size_t, size_t last) { is_last[last] = 1; });
          for (size_t word = 0; word < words; ++word)
            last_bits[word] = bytes_above(&is_last[word * 64], 0);
        }
        std::array<uint32_t, kEpochWords> before;
        const BitRanks order({last_bits.data(), words}, before.data());
        for (size_t k = 0; k < count; ++k) ranks[k] = order.below(lasts[k]);
      });
}

void ReuseStack::renumber() {
  constexpr uint64_t kLeastRoom = 1 << 16;
  size_t live = 0;
  if (live_.next() > 1) {
    std::vector<uint32_t> before(live_.dead().size());
    with_best_isa([&](auto) {
      // Position 0 keeps its number, and the others start from 1.
      const BitRanks dead(live_.dead(), before.data());
      for (uint32_t& position : positions_.span()) position -= dead.below(position);
      const uint32_t last = live_.next() - 1;
      live = last - dead.below(last);
    });
  }
  live_.restart(live, std::max(6 * positions_.size(), kLeastRoom));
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

void ReuseStack::measure(const DistinctLines& lines, uint32_t* distances) {
  const std::span<const uint32_t> numbers = lines.numbers;
  positions_.grow(lines.cache_line_count);
  if (!live_.has_room(numbers.size())) renumber();
  for_each_loaded(numbers.data(), numbers.size(),
                  [distances, ranks = lines.ranks, next = live_.next(),
                   positions = positions_.data()](size_t k, size_t number) {
                    distances[k] = std::exchange(positions[number], next + ranks[k]);
                  });
  live_.move_on({distances, numbers.size()});
}

}  // namespace footfall
