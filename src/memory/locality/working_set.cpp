#include "memory/locality/working_set.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/isa.h"
#include "memory/core/window_series.h"

namespace footfall {

namespace {

constexpr size_t kBlock = size_t{1} << kBlockBits;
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

// Finds the levels of touches whose predecessor is in the run. `start` accesses precede the run.
void find_levels(uint64_t start, std::span<const uint16_t> times,
                 const uint16_t* __restrict previous, uint8_t* __restrict levels) {
  const auto low = static_cast<uint16_t>(start % kBlock);
  const uint64_t block_end = start | (kBlock - 1);
  const auto across_blocks = static_cast<uint8_t>(std::bit_width(block_end ^ (block_end + 1)));
  for (size_t i = 0; i < times.size(); ++i) {
    const auto differing = static_cast<uint16_t>(((low + times[i]) ^ (low + previous[i])) * 2 + 1);
    // A float's exponent gives the bit width in a way that every instruction set can vectorise.
    const auto width =
        static_cast<uint8_t>((std::bit_cast<uint32_t>(static_cast<float>(differing)) >> 23) - 127);
    levels[i] = width > kBlockBits ? across_blocks : width;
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

WorkingSet::WorkingSet(LastTouches last_touches)
    : last_touches_(std::move(last_touches)), sketches_(1) {}

WorkingSetSeries& WorkingSet::series(unsigned bits) {
  while (series_.size() <= bits) {
    const uint64_t window = uint64_t{1} << series_.size();
    WorkingSetSeries& added = series_.emplace_back();
    added.window_accesses = window;
    added.exact.windows_per_bucket = std::max<uint64_t>((1U << kFirstBucketBits) / window, 1);
  }
  return series_[bits];
}

void WorkingSet::add(const TouchRun& run, const RunLinks& links, std::span<const uint32_t> numbers,
                     size_t cache_line_count) {
  const size_t touches = run.lines.size();
  const uint16_t* const times = links.accesses.data();
  std::array<uint8_t, kMaxRunTouches + 64> levels;
  with_best_isa([&links, start = accesses_, out = levels.data()](auto) {
    find_levels(start, links.accesses, links.previous_accesses.data(), out);
  });
  std::fill_n(&levels[touches], 64, 0);
  last_touches_.update(
      {accesses_, times, numbers, links.firsts.data(), links.lasts.data(), cache_line_count},
      levels.data());

  // A run is shorter than a block, so it ends at most one.
  const size_t completed = touches - run.spills.size();
  const size_t room = kBlock - accesses_ % kBlock;
  const size_t boundary = std::lower_bound(times, times + touches, room) - times;
  add_to_block(run, times, levels.data(), 0, boundary);
  if (completed >= room) {
    count_small_windows(kBlock);
    close_large_windows(kBlockBits, std::countr_zero(accesses_ + room));
    add_to_block(run, times, levels.data(), boundary, touches);
  }
  accesses_ += completed;
}

void WorkingSet::add_to_block(const TouchRun& run, const uint16_t* times, const uint8_t* levels,
                              size_t begin, size_t end) {
  const auto place = [&](size_t touch) { return (accesses_ + times[touch]) % kBlock; };
  size_t from = begin;
  const auto copy_up_to = [&](size_t to) {
    if (from < to) std::memcpy(&levels_[place(from)], levels + from, to - from);
    from = to + 1;
  };
  for (const uint16_t spill : run.spills) {
    if (spill < begin || spill >= end) continue;
    copy_up_to(spill);
    if (levels[spill] > 0) spills_.push_back({static_cast<uint16_t>(place(spill)), levels[spill]});
  }
  copy_up_to(end);

  with_best_isa([begin, end, levels, lines = run.lines.data(), high = high_levels_.data(),
                 sketch = sketches_.data()](auto) {
    for_each_above(levels + begin, end - begin, kBlockBits, [&](size_t i) {
      ++high[levels[begin + i]];
      sketch->add(lines[begin + i]);
    });
  });
}

void WorkingSet::count_small_windows(size_t accesses) {
  std::fill(levels_.begin() + accesses, levels_.end(), 0);
  series(kBlockBits - 1);
  with_best_isa([this, accesses](auto) {
    alignas(64) std::array<uint32_t, kBlock> counts;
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

// Ends the block, and the windows of 2^first_bits to 2^last_bits accesses.
void WorkingSet::close_large_windows(unsigned first_bits, unsigned last_bits) {
  uint32_t above = 0;
  for (unsigned bits = kFirstEverLevel; bits-- > kBlockBits;) {
    above += std::exchange(high_levels_[bits + 1], 0);
    open_lines_[bits] += above;
  }
  sketches_.resize(std::max<size_t>(sketches_.size(), last_bits - kBlockBits + 2));
  for (unsigned bits = first_bits; bits <= last_bits; ++bits) {
    HyperLogLog& sketch = sketches_[bits - kBlockBits];
    append(series(bits).exact, std::exchange(open_lines_[bits], 0));
    append(series(bits).estimated, sketch.estimate());
    sketches_[bits - kBlockBits + 1].merge(sketch);
    sketch = {};
  }
}

ThreadWindows WorkingSet::finish() {
  if (accesses_ == 0) return {};
  const unsigned whole_bits = std::bit_width(accesses_ - 1);
  if (accesses_ % kBlock != 0) count_small_windows(accesses_ % kBlock);

  // Windows that ended with the last access are closed already.
  const unsigned last_bits = std::max(whole_bits, kBlockBits);
  close_large_windows(std::max<unsigned>(std::countr_zero(accesses_) + 1, kBlockBits), last_bits);

  ThreadWindows result{std::move(series_), open_lines_.back(),
                       sketches_[last_bits - kBlockBits + 1].estimate()};
  result.series.resize(whole_bits + 1);
  return result;
}

}  // namespace footfall
