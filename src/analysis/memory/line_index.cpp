#include "analysis/memory/line_index.h"

#include "base/error.h"

namespace footfall {

std::span<const uint32_t> LineIndex::number(std::span<const uint64_t> lines,
                                            std::span<const uint16_t> positions) {
  if (size() + positions.size() > kMaxLines) {
    throw Error("one process touches more than 2^31 lines; use a larger --line-size");
  }
  numbers_.reserve_more(positions.size());
  if (result_.size() < positions.size()) result_.resize(positions.size());
  for (size_t k = 0; k < positions.size(); ++k) {
    if (k + kPrefetchDistance < positions.size()) {
      numbers_.prefetch(lines[positions[k + kPrefetchDistance]]);
    }
    auto& slot = numbers_.slot(lines[positions[k]]);
    if (slot.value == 0) slot.value = numbers_.size();
    result_[k] = slot.value - 1;
  }
  return {result_.data(), positions.size()};
}

}  // namespace footfall
