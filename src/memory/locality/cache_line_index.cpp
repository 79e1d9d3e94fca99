#include "memory/locality/cache_line_index.h"

#include "base/error.h"

namespace footfall {

void CacheLineIndex::number(std::span<const uint64_t> lines, uint32_t* numbers) {
  if (size() + lines.size() > kMaxLines) {
    throw Error("one process touches more than 2^31 lines; use a larger --line-size");
  }
  numbers_.reserve_more(lines.size());
  for (size_t k = 0; k < lines.size(); ++k) {
    if (k + kPrefetchDistance < lines.size()) {
      numbers_.prefetch(lines[k + kPrefetchDistance]);
    }
    auto& slot = numbers_.slot(lines[k]);
    if (slot.value == 0) slot.value = numbers_.size();
    numbers[k] = slot.value - 1;
  }
}

}  // namespace footfall
