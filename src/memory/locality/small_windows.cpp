#include "memory/locality/small_windows.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/isa.h"
#include "memory/core/window_series.h"

namespace footfall {

namespace {

constexpr unsigned kFirstBucketBits = 8;  // a bucket covers at least this many accesses

// Counts the levels greater than `Bits` in each window of 2^Bits consecutive levels.
template <unsigned Bits>
void count_windows(const uint8_t* __restrict levels, size_t windows, uint32_t* __restrict counts) {
  constexpr size_t kWindow = size_t{1} << Bits;
  if constexpr (Bits == 0) {
    for (size_t w = 0; w < windows; ++w) counts[w] = levels[w] > 0 ? 1 : 0;
  } else if constexpr (Bits <= 2) {
    // A window is one integer. Adding to each byte carries into its top bit if it is above Bits.
    using Word = std::conditional_t<Bits == 1, uint16_t, uint32_t>;
    constexpr Word kOnes = static_cast<Word>(0x01010101);
    for (size_t w = 0; w < windows; ++w) {
      Word word = 0;
      std::memcpy(&word, levels + w * kWindow, kWindow);
      Word above = static_cast<Word>(word + kOnes * (127 - Bits)) >> 7 & kOnes;
      if constexpr (Bits == 2) above += above >> 16;
      counts[w] = (above + (above >> 8)) & 0xff;
    }
  } else {
    // 64 levels become 64 bits, which hold one window or several, or part of one.
    constexpr size_t kPart = std::min<size_t>(kWindow, 64);
    if constexpr (Bits > 6) std::fill_n(counts, windows, 0);
    for (size_t at = 0; at < windows * kWindow; at += 64) {
      const uint64_t above = bytes_above(levels + at, Bits);
      if constexpr (Bits > 6) {
        counts[at >> Bits] += std::popcount(above);
      } else {
        for (size_t part = 0; part < 64 / kPart; ++part) {
          counts[(at >> Bits) + part] = std::popcount(above >> (part * kPart) << (64 - kPart));
        }
      }
    }
  }
}

WindowBucket sum_up(std::span<const uint32_t> counts) {
  uint32_t min = UINT32_MAX;
  uint32_t max = 0;
  uint32_t sum = 0;
  for (const uint32_t count : counts) {
    min = std::min(min, count);
    max = std::max(max, count);
    sum += count;
  }
  return {min, max, sum};
}

template <class Visit, unsigned... Bits>
void for_each_constant(std::integer_sequence<unsigned, Bits...> /*all*/, Visit visit) {
  (visit(std::integral_constant<unsigned, Bits>{}), ...);
}

}  // namespace

SmallWindows::SmallWindows() : series_(kBlockBits) {
  for (unsigned bits = 0; bits < kBlockBits; ++bits) {
    series_[bits].window_accesses = uint64_t{1} << bits;
    series_[bits].exact.windows_per_bucket = std::max((1U << kFirstBucketBits) >> bits, 1U);
  }
}

void SmallWindows::add(const Epoch& epoch, const uint8_t* levels,
                       std::span<const uint16_t> spills) {
  size_t place = epoch.accesses_before % kBlockAccesses;
  size_t from = 0;
  const auto copy_up_to = [&](size_t to) {
    while (from < to) {
      const size_t count = std::min(to - from, kBlockAccesses - place);
      std::copy_n(levels + from, count, levels_.begin() + place);
      from += count;
      place = (place + count) % kBlockAccesses;
      if (place == 0) count_block(kBlockAccesses);
    }
    ++from;
  };
  for (const uint16_t spill : spills) {
    copy_up_to(spill);
    if (levels[spill] > 0) spills_.push_back({static_cast<uint16_t>(place), levels[spill]});
  }
  copy_up_to(epoch.touches);
}

void SmallWindows::count_block(size_t accesses) {
  std::fill(levels_.begin() + accesses, levels_.end(), 0);
  with_best_isa([this, accesses](auto) {
    alignas(64) std::array<uint32_t, kBlockAccesses> counts;
    for_each_constant(std::make_integer_sequence<unsigned, kBlockBits>{}, [&](auto bits) {
      const size_t windows = ((accesses - 1) >> bits) + 1;
      count_windows<bits>(levels_.data(), windows, counts.data());
      for (const Spill& spill : spills_) counts[spill.access >> bits] += spill.level > bits ? 1 : 0;

      WindowSeries& exact = series_[bits].exact;
      for (std::span rest(counts.data(), windows); !rest.empty();) {
        const size_t taken = std::min<uint64_t>(rest.size(), room_in_bucket(exact));
        append(exact, sum_up(rest.first(taken)), taken);
        rest = rest.subspan(taken);
      }
    });
  });
  spills_.clear();
}

std::vector<WorkingSetSeries> SmallWindows::finish(uint64_t accesses) {
  if (accesses % kBlockAccesses != 0) count_block(accesses % kBlockAccesses);
  return std::move(series_);
}

}  // namespace footfall
