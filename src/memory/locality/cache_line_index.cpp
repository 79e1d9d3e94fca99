#include "memory/locality/cache_line_index.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/isa.h"
#include "memory/core/epochs.h"

namespace footfall {

[[gnu::noinline]] uint32_t CacheLineIndex::find_or_add(uint64_t line) {
  const size_t member = line % kGroupLines;
  auto& entry = entries_.slot(line / kGroupLines);
  if (entry.value == 0) {
    members_.grow(size_ + size_t{1});
    members_[size_] = member;
    entry.value = size_ + 1;
    return size_++;
  }
  if (const uint32_t only = entry.value; only < kIsGroup) {
    if (members_[only - 1] == member) return only - 1;
    const size_t group = cells_.size() / kGroupLines;
    cells_.grow((group + 1) * kGroupLines);
    cells_[group * kGroupLines + members_[only - 1]] = only;
    entry.value = kIsGroup + group;
  }
  uint32_t& known = cells_[(entry.value - kIsGroup) * kGroupLines + member];
  if (known == 0) known = ++size_;
  return known - 1;
}

// Each step is taken for all of the lines, so that their cache misses overlap.
inline void CacheLineIndex::number_some(std::span<const uint64_t> lines, uint32_t* numbers) {
  constexpr size_t kGroupsThatStayCached = 1 << 13;
  with_best_isa([this, lines = lines.data(), count = lines.size(), numbers](auto) {
    const auto entries = entries_.finder();
    std::array<uint64_t, kMaxEpochVisits> keys;
    std::array<uint32_t, kMaxEpochVisits> places;
    for (size_t k = 0; k < count; ++k) {
      keys[k] = lines[k] / kGroupLines;
      places[k] = entries.home_of(keys[k]);
    }
    if (entries_.size() > kGroupsThatStayCached) {
      for (size_t k = 0; k < count; ++k) entries.prefetch_at(places[k]);
    }
    std::array<uint32_t, kMaxEpochVisits> values;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; ++k) values[k] = entries.find_from(places[k], keys[k]);
    for (size_t k = 0; k < count; ++k)
      keys[k] = (std::max(values[k], kIsGroup) - kIsGroup) * kGroupLines + lines[k] % kGroupLines;
    for_each_loaded(keys.data(), count, [numbers, cells = cells_.data()](size_t k, size_t cell) {
      numbers[k] = cells[cell];
    });
    alignas(64) std::array<uint8_t, kMaxEpochVisits> are_unknown{};
    for (size_t k = 0; k < count; ++k) are_unknown[k] = numbers[k]-- == 0 ? 1 : 0;
    for_each_above(are_unknown.data(), count, 0,
                   [&](size_t k) { numbers[k] = find_or_add(lines[k]); });
  });
}

void CacheLineIndex::number(std::span<const uint64_t> lines, uint32_t* numbers) {
  if (size() + lines.size() > kMaxLines) {
    throw Error("one process touches more than 2^31 lines; use a larger --line-size");
  }
  entries_.reserve_more(lines.size());
  for (size_t at = 0; at < lines.size(); at += kMaxEpochVisits)
    number_some(lines.subspan(at, std::min(lines.size() - at, kMaxEpochVisits)), numbers + at);
}

}  // namespace footfall
