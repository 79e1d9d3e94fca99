#include "memory/locality/cache_line_index.h"

#include "base/error.h"
#include "memory/core/epochs.h"

namespace footfall {

uint32_t CacheLineIndex::find_or_add(uint64_t line) {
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
    const size_t group = groups_.size();
    groups_.grow(group + 1);
    groups_[group][members_[only - 1]] = only;
    entry.value = kIsGroup + group;
  }
  uint32_t& known = groups_[entry.value - kIsGroup][member];
  if (known == 0) known = ++size_;
  return known - 1;
}

// Each step is taken for all of the lines, so that their cache misses overlap.
inline void CacheLineIndex::number_some(std::span<const uint64_t> lines, uint32_t* numbers) {
  constexpr size_t kGroupsThatStayCached = 1 << 13;
  const size_t count = lines.size();
  const auto entries = entries_.finder();
  if (entries_.size() > kGroupsThatStayCached) {
    for (const uint64_t line : lines) entries.prefetch(line / kGroupLines);
  }
  std::array<const uint32_t*, kMaxEpochVisits> cells;
  const Group* const groups = groups_.data();
  for (size_t k = 0; k < count; ++k) {
    const uint32_t value = entries.find(lines[k] / kGroupLines);
    cells[k] = &groups[std::max(value, kIsGroup) - kIsGroup][lines[k] % kGroupLines];
  }
  uint32_t unknown = 0;
  for (size_t k = 0; k < count; ++k) unknown |= numbers[k] = *cells[k] - 1;
  for (size_t k = 0; unknown == UINT32_MAX && k < count; ++k) {
    if (numbers[k] == UINT32_MAX) numbers[k] = find_or_add(lines[k]);
  }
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
