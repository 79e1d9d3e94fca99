#include "memory/objects/element_ranges.h"

namespace footfall {

void ElementRanges::add(uint64_t origin, uint64_t end) {
  if (origin >= end) return;
  remove(origin, end);
  ends_[origin] = end;
  ++version_;
}

void ElementRanges::remove(uint64_t start, uint64_t end) {
  auto next = ends_.lower_bound(start);
  if (next != ends_.begin() && std::prev(next)->second > start) {
    std::prev(next)->second = start;
    ++version_;
  }
  for (; next != ends_.end() && next->first < end; ++version_) next = ends_.erase(next);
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
