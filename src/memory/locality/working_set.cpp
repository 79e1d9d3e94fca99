#include "memory/locality/working_set.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/isa.h"
#include "memory/core/window_series.h"

namespace footfall {

namespace {

// Writes the starts of the first and the last block of each visit, in accesses from the start of
// its epoch. That has `before` accesses before it.
void find_block_starts(const Visits& visits, uint64_t before, uint16_t* __restrict firsts,
                       uint16_t* __restrict lasts) {
  with_best_isa([=, blocks = visits.blocks, count = padded(visits.count)](auto) {
    const auto start = static_cast<int32_t>(before % kLapAccesses);
    const auto start_of_highest = [start](int32_t bits) {
      const int32_t block = (std::bit_cast<int32_t>(static_cast<float>(bits)) >> 23) - 127;
      return static_cast<uint16_t>(std::max(block * int32_t{kBlockAccesses} - start, 0));
    };
    for (size_t k = 0; k < count; ++k) {
      firsts[k] = start_of_highest(blocks[k] & -blocks[k]);
      lasts[k] = start_of_highest(blocks[k]);
    }
  });
}

// Writes the level of each visit's first touch in that block of the lap, or 0 if it has none there.
// `first_levels` has those of the first touches in the whole epoch.
void find_levels_in(unsigned block, const Visits& visits, const uint8_t* first_levels,
                    uint8_t* __restrict levels) {
  static_assert(kLapBlocks == 8);
  with_best_isa([=, blocks = visits.blocks, count = padded(visits.count)](auto) {
    // These are the bits of the block, of the first of its pair, and of the first of its four.
    const auto bit = static_cast<uint8_t>(1U << block);
    const auto pair = static_cast<uint8_t>(1U << (block & ~1U));
    const auto four = static_cast<uint8_t>(1U << (block & ~3U));
    for (size_t k = 0; k < count; ++k) {
      const auto earlier = static_cast<uint8_t>(blocks[k] & (bit - 1));
      const auto again = static_cast<uint8_t>(kBlockBits + 1 + (earlier < pair ? 1 : 0) +
                                              (earlier < four ? 1 : 0));
      const uint8_t first = first_levels[k];
      const uint8_t level = earlier != 0 ? again : first;
      levels[k] = (blocks[k] & bit) != 0 ? level : 0;
    }
  });
}

}  // namespace

// An epoch has few distinct levels above a block's, so a vector pass for each is fastest.
void WorkingSet::count_levels(std::span<uint8_t> levels) {
  using Lanes = Vector<uint8_t, 16>;
  with_best_isa([levels, start = accesses_, counts = levels_.data()](auto) {
    const size_t size = levels.size();
    uint8_t* const all = levels.data();
    std::fill(all + size, all + padded(size), 0);
    const auto count = [&](size_t level) {
      const Lanes wanted = Lanes{} + static_cast<uint8_t>(level);
      uint32_t sum = 0;
      for (size_t at = 0; at < size; at += 2 * sizeof(Lanes)) {
        const auto equal = [&](size_t from) {
          return lane_bits(reinterpret_cast<Lanes>(load_bytes16(all + from)) == wanted);
        };
        sum += std::popcount(equal(at) | equal(at + sizeof(Lanes)) << sizeof(Lanes));
      }
      counts[level] += sum;
      return sum;
    };
    size_t left = 0;
    for (size_t at = 0; at < size; at += sizeof(Lanes))
      left += std::popcount(lane_bits(load_bytes16(all + at) > int8_t{kBlockBits}));
    // An earlier time has a 0 in the highest bit in which it differs from the present.
    for (uint64_t bits = start >> kBlockBits; left > 0 && bits != 0; bits &= bits - 1)
      left -= count(kBlockBits + std::countr_zero(bits) + 1);
    counts[kFirstEverLevel] += left;
  });
}

void WorkingSet::add_block(const Visits& visits, uint8_t* levels) {
  count_levels({levels, visits.count});
  if (sketches_.empty()) return;
  with_best_isa([visits, levels, sketch = sketches_.data()](auto) {
    for_each_above(levels, visits.count, kBlockBits,
                   [&](size_t k) { sketch->add(visits.lines[k]); });
  });
}

void WorkingSet::advance_to(uint64_t accesses) {
  if (std::exchange(accesses_, accesses) != accesses && accesses % kBlockAccesses == 0)
    close_large_windows(kBlockBits, std::countr_zero(accesses));
}

void WorkingSet::add(const EpochBatch& batch, const Epoch& epoch, const ShortReuses& reuses,
                     std::span<const uint32_t> numbers, size_t cache_line_count) {
  // Any time in the right block gives the right levels for large windows.
  static constexpr std::array<uint16_t, kMaxEpochVisits> kAtStart{};
  const Visits visits = batch.visits_of(epoch);
  LastTouches::Visits times{accesses_, numbers, kAtStart.data(), kAtStart.data(), cache_line_count};
  std::array<uint16_t, kMaxEpochVisits> firsts;
  std::array<uint16_t, kMaxEpochVisits> lasts;
  if (epoch.has_links) {
    times.firsts = &reuses.first_accesses[epoch.first_visit];
    times.lasts = &reuses.last_accesses[epoch.first_visit];
  } else if (epoch.further_blocks > 0) {
    find_block_starts(visits, accesses_, firsts.data(), lasts.data());
    times.firsts = firsts.data();
    times.lasts = lasts.data();
  }
  std::array<uint8_t, kMaxEpochVisits> levels;
  last_touches_.update(times, levels.data());

  if (!epoch.has_links) small_.reset();
  if (small_) {
    static thread_local ZeroedArray<uint8_t> all(kMaxEpochTouches);
    std::copy_n(&reuses.levels[epoch.first_link], epoch.touches, all.data());
    for (size_t k = 0; k < visits.count; ++k) all[visits.firsts[k]] = levels[k];
    small_->add(epoch, all.data(), batch.spills_of(epoch));
  }

  const uint64_t end = accesses_ + epoch.accesses();
  if (epoch.further_blocks == 0) {
    add_block(visits, levels.data());
    return advance_to(end);
  }
  for (uint32_t block = 0; block <= epoch.further_blocks; ++block) {
    std::array<uint8_t, kMaxEpochVisits> own;
    find_levels_in(block_in_lap(accesses_), visits, levels.data(), own.data());
    add_block(visits, own.data());
    advance_to(std::min(end, (accesses_ / kBlockAccesses + 1) * kBlockAccesses));
  }
}

// Ends the block, and the windows of 2^first_bits to 2^last_bits accesses.
void WorkingSet::close_large_windows(unsigned first_bits, unsigned last_bits) {
  uint32_t above = 0;
  for (unsigned bits = kFirstEverLevel; bits-- > kBlockBits;) {
    above += std::exchange(levels_[bits + 1], 0);
    open_lines_[bits] += above;
  }
  while (series_.size() <= last_bits) series_.push_back({uint64_t{1} << series_.size(), {}, {}});
  for (unsigned bits = first_bits; bits <= last_bits; ++bits)
    append(series_[bits].exact, std::exchange(open_lines_[bits], 0));
  if (sketches_.empty()) return;
  sketches_.resize(std::max<size_t>(sketches_.size(), last_bits - kBlockBits + 2));
  for (unsigned bits = first_bits; bits <= last_bits; ++bits) {
    HyperLogLog& sketch = sketches_[bits - kBlockBits];
    append(series_[bits].estimated, sketch.estimate());
    sketches_[bits - kBlockBits + 1].merge(sketch);
    sketch = {};
  }
}

ThreadWindows WorkingSet::finish() {
  if (accesses_ == 0) return {};
  // Windows that ended with the last access are closed already.
  const unsigned whole_bits = std::bit_width(accesses_ - 1);
  const unsigned last_bits = std::max(whole_bits, kBlockBits);
  close_large_windows(std::max<unsigned>(std::countr_zero(accesses_) + 1, kBlockBits), last_bits);
  if (small_) std::ranges::move(small_->finish(accesses_), series_.begin());

  ThreadWindows result{std::move(series_), open_lines_.back(),
                       sketches_.empty() ? 0 : sketches_[last_bits - kBlockBits + 1].estimate()};
  // Without small windows, a short thread still has the one block that holds it.
  result.series.resize((small_ ? whole_bits : last_bits) + 1);
  return result;
}

}  // namespace footfall
