#include "memory/locality/working_set.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/isa.h"
#include "memory/core/window_series.h"

namespace footfall {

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

void WorkingSet::add(const EpochBatch& batch, const Epoch& epoch, const ShortReuses& reuses,
                     std::span<const uint32_t> numbers, size_t cache_line_count) {
  // An epoch lies within a block, so its start gives the right levels for large windows.
  static constexpr std::array<uint16_t, kMaxEpochVisits> kAtStart{};
  const Visits visits = batch.visits_of(epoch);
  std::array<uint8_t, kMaxEpochVisits> levels;
  last_touches_.update(
      {accesses_, numbers,
       epoch.has_links ? &reuses.first_accesses[epoch.first_visit] : kAtStart.data(),
       epoch.has_links ? &reuses.last_accesses[epoch.first_visit] : kAtStart.data(),
       cache_line_count},
      levels.data());
  count_levels({levels.data(), visits.count});
  if (!sketches_.empty()) {
    // A line that is not new to the block is in the sketch already, and adding it changes nothing.
    with_best_isa([visits, sketch = sketches_.data()](auto) {
      for (size_t k = 0; k < visits.count; ++k) sketch->add(visits.lines[k]);
    });
  }

  if (!epoch.has_links) small_.reset();
  if (small_) {
    std::array<uint8_t, kMaxEpochTouches> all;
    std::copy_n(&reuses.levels[epoch.first_link], epoch.touches, all.begin());
    for (size_t k = 0; k < visits.count; ++k) all[visits.firsts[k]] = levels[k];
    small_->add(epoch, all.data(), batch.spills_of(epoch));
  }
  accesses_ += epoch.accesses();
  if (epoch.accesses() > 0 && accesses_ % kBlockAccesses == 0)
    close_large_windows(kBlockBits, std::countr_zero(accesses_));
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
