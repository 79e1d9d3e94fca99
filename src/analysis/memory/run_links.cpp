#include "analysis/memory/run_links.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "base/isa.h"

namespace footfall {

void RunLinks::link(std::span<const uint64_t> lines) {
  assert(lines.size() <= kMaxRunTouches);
  touches_ = lines.size();
  with_best_isa([this, lines](auto) {
    size_t distinct = 0;
    for (size_t i = 0; i < lines.size(); ++i) {
      const uint64_t line = lines[i];
      size_t slot = line * 0x9e3779b97f4a7c15 >> (64 - kTableBits);
      size_t previous = latest_[slot];
      // An empty slot compares the touch with itself, so that only a collision branches.
      while (lines[std::min(previous - 1, i)] != line) [[unlikely]] {
        slot = (slot + 1) % latest_.size();
        previous = latest_[slot];
      }
      latest_[slot] = i + 1;
      previous_[i] = previous;
      first_slots_[distinct] = slot << 16 | i;
      distinct += previous == 0 ? 1 : 0;
    }
    distinct_ = distinct;
    for (size_t k = 0; k < distinct; ++k) {
      firsts_[k] = first_slots_[k] & 0xffff;
      lasts_[k] = std::exchange(latest_[first_slots_[k] >> 16], 0) - 1;
    }
  });
}

}  // namespace footfall
