#include "memory/locality/own_history.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/isa.h"
#include "memory/core/epochs.h"

namespace footfall {

ThreadReuseHistory::ThreadReuseHistory(uint32_t reach, const ReuseStack& shared,
                                       size_t cache_line_count)
    : reach_(reach), seen_(cache_line_count / 64 + 1) {
  std::ranges::fill(seen_.span(), UINT64_MAX);
  seen_[cache_line_count / 64] = (uint64_t{1} << cache_line_count % 64) - 1;
  keep_only(shared.newest(reach));
}

// Returns the position of the line that takes the slot, or 0.
[[gnu::noinline]] uint32_t ThreadReuseHistory::displace(Slot slot, uint32_t by) {
  displaced_[slot.number] = slot.stamp - base_;
  const auto found = displaced_.find(by);
  return found != displaced_.end() ? found->second : 0;
}

// Gives each line its new position, and writes its old one there, or 0. It takes as many as an
// epoch has.
void ThreadReuseHistory::exchange_positions(std::span<const uint32_t> numbers,
                                            uint32_t* positions) {
  Slot* const slots = slots_.data();
  uint32_t* const by_position = numbers_.data();
  const uint64_t mask = slots_.size() - 1;
  const unsigned bits = std::countr_one(mask);
  const uint32_t base = base_;
  std::array<Slot*, kMaxEpochVisits> places;
  for (size_t k = 0; k < numbers.size(); ++k) {
    // Lines that are near in number get slots that are near.
    places[k] = &slots[(numbers[k] + (uint64_t{numbers[k]} >> bits) * 0x9e3779b1) & mask];
    __builtin_prefetch(places[k], 1);
  }
  for (size_t k = 0; k < numbers.size(); ++k) {
    const uint32_t number = numbers[k];
    const uint32_t position = positions[k];
    const Slot old = std::exchange(*places[k], {number, base + position});
    by_position[position] = number;
    positions[k] = std::max(old.stamp, base) - base;
    if (std::min(positions[k], old.number ^ number) != 0) [[unlikely]] {
      positions[k] = displace(old, number);
    }
  }
}

std::vector<uint32_t> ThreadReuseHistory::newest() const {
  std::vector<uint32_t> kept;
  const std::span<const uint64_t> dead = live_.dead();
  for (size_t word = dead.size(); word-- > 0 && kept.size() < reach_;) {
    for (uint64_t bits = ~dead[word]; bits != 0 && kept.size() < reach_;) {
      const unsigned bit = std::bit_width(bits) - 1;
      bits ^= uint64_t{1} << bit;
      if (const size_t position = 64 * word + bit; position != 0 && position < live_.next())
        kept.push_back(numbers_[position]);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

void ThreadReuseHistory::keep_only(std::span<const uint32_t> numbers) {
  constexpr uint64_t kLeastRoom = 4096;
  const uint64_t base = uint64_t{base_} + live_.next();
  live_.restart(numbers.size(), std::max(4 * numbers.size(), kLeastRoom));
  const uint64_t room = 64 * live_.dead().size();
  base_ = base + room <= UINT32_MAX ? base : 0;
  if (base_ == 0) slots_ = {};
  slots_.grow(std::bit_ceil(2 * room));
  numbers_.grow(room);
  displaced_.clear();
  std::array<uint32_t, kMaxEpochVisits> positions;
  for (size_t done = 0; done < numbers.size(); done += positions.size()) {
    std::iota(positions.begin(), positions.end(), done + 1);
    exchange_positions(numbers.subspan(done, std::min(numbers.size() - done, positions.size())),
                       positions.data());
  }
}

// A line that has been forgotten seems cold.
void ThreadReuseHistory::measure_recent(const DistinctLines& lines, uint32_t* distances) {
  const std::span<const uint32_t> numbers = lines.numbers;
  if (!live_.has_room(numbers.size())) keep_only(newest());
  for (size_t k = 0; k < numbers.size(); ++k) distances[k] = live_.next() + lines.ranks[k];
  exchange_positions(numbers, distances);
  live_.move_on({distances, numbers.size()});
}

void ThreadReuseHistory::measure(const DistinctLines& lines, uint32_t* distances) {
  constexpr size_t kFewLines = 1 << 17;
  if (whole_ && lines.cache_line_count > kFewLines) {
    keep_only(whole_->newest(reach_));
    whole_.reset();
  }
  whole_ ? whole_->measure(lines, distances) : measure_recent(lines, distances);

  const std::span<const uint32_t> numbers = lines.numbers;
  seen_.grow(lines.cache_line_count / 64 + 1);
  alignas(64) std::array<uint8_t, kMaxEpochVisits> is_unknown;
  with_best_isa([&is_unknown, distances, count = padded(numbers.size()), reach = reach_](auto) {
    for (size_t k = 0; k < count; ++k) {
      is_unknown[k] = distances[k] == kColdDistance ? 1 : 0;
      distances[k] = std::min(distances[k], reach);
    }
  });
  for_each_above(is_unknown.data(), numbers.size(), 0, [&, seen = seen_.data()](size_t k) {
    const uint64_t bit = uint64_t{1} << numbers[k] % 64;
    if ((seen[numbers[k] / 64] & bit) != 0) return;
    seen[numbers[k] / 64] |= bit;
    distances[k] = kColdDistance;
  });
}

}  // namespace footfall
