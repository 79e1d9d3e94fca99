#include "capture/native/supervisor/placement.h"

#include <algorithm>

namespace footfall::native {

uint64_t Placement::reserve(uint64_t bytes, uint64_t alignment) {
  // The program's heap grows upwards from its own address, and is left a terabyte.
  constexpr uint64_t kLowest = kProgramAddress + (uint64_t{2} << 40);
  uint64_t end = kMappingsEnd;
  for (auto above = taken_.lower_bound(end); bytes > 0 && end > kLowest && bytes <= end - kLowest;
       end = (--above)->first) {
    const uint64_t start = (end - bytes) / alignment * alignment;
    if (above != taken_.begin() && std::prev(above)->second > start) continue;
    take(start, start + bytes);
    return start;
  }
  return 0;
}

void Placement::take(uint64_t start, uint64_t end) {
  auto next = taken_.upper_bound(start);
  if (next != taken_.begin() && std::prev(next)->second >= start) start = (--next)->first;
  for (; next != taken_.end() && next->first <= end; next = taken_.erase(next))
    end = std::max(end, next->second);
  taken_[start] = end;
}

void Placement::release(uint64_t start, uint64_t end) {
  if (start >= end) return;
  take(start, end);
  const auto whole = taken_.extract(std::prev(taken_.upper_bound(start)));
  if (whole.key() < start) taken_[whole.key()] = start;
  if (end < whole.mapped()) taken_[end] = whole.mapped();
}

bool Placement::is_free(uint64_t start, uint64_t end) const {
  const auto next = taken_.lower_bound(end);
  return next == taken_.begin() || std::prev(next)->second <= start;
}

}  // namespace footfall::native
