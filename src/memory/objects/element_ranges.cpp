#include "memory/objects/element_ranges.h"

#include <algorithm>
#include <utility>

namespace footfall {

uint64_t ElementRanges::add(uint64_t origin, uint64_t end) {
  if (origin >= end) return end;
  const uint64_t changed_end = remove(origin, end);
  ends_[origin] = end;
  ++version_;
  return changed_end;
}

uint64_t ElementRanges::remove(uint64_t start, uint64_t end) {
  uint64_t changed_end = end;
  auto next = ends_.lower_bound(start);
  if (next != ends_.begin() && std::prev(next)->second > start) {
    changed_end = std::max(end, std::exchange(std::prev(next)->second, start));
    ++version_;
  }
  for (; next != ends_.end() && next->first < end; ++version_) {
    changed_end = std::max(changed_end, next->second);
    next = ends_.erase(next);
  }
  return changed_end;
}

ElementRanges::Stretch ElementRanges::search(uint64_t address) const {
  const auto after = ends_.upper_bound(address);
  uint64_t gap = 0;
  if (after != ends_.begin()) {
    const auto [origin, end] = *std::prev(after);
    if (address < end) return {origin, end - origin, origin};
    gap = end;
  }
  return {gap, (after != ends_.end() ? after->first : UINT64_MAX) - gap, 0};
}

}  // namespace footfall
