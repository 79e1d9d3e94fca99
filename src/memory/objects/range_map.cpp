#include "memory/objects/range_map.h"

#include <algorithm>

namespace footfall {

void RangeMap::paint(const Range& range, const Displaced& displaced) {
  if (range.start >= range.end) return;
  auto next = by_end_.upper_bound(range.start);
  while (next != by_end_.end() && next->second.start < range.end) {
    const Range old = next->second;
    if (displaced)
      displaced({std::max(old.start, range.start), std::min(old.end, range.end), old.owner});
    if (old.start < range.start) by_end_[range.start] = {old.start, range.start, old.owner};
    if (old.end > range.end) {
      next->second.start = range.end;
    } else {
      next = by_end_.erase(next);
    }
  }
  if (range.owner != 0) by_end_.emplace_hint(next, range.end, range);
}

RangeMap::Range RangeMap::find(uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  if (next != by_end_.end() && next->second.start <= address) return next->second;
  return {next == by_end_.begin() ? 0 : std::prev(next)->first,
          next == by_end_.end() ? UINT64_MAX : next->second.start, 0};
}

}  // namespace footfall
