#include "analysis/memory/run_links.h"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

#include "base/isa.h"

namespace footfall {

inline void RunLinks::prepare(std::span<const uint64_t> lines, std::span<const uint16_t> spills) {
  size_t begin = 0;
  for (size_t spilled = 0; spilled <= spills.size(); ++spilled) {
    const size_t end = spilled < spills.size() ? spills[spilled] + 1 : lines.size();
    std::iota(&accesses_[begin], &accesses_[end], static_cast<uint16_t>(begin - spilled));
    begin = end;
  }
  const auto touches = static_cast<uint32_t>(lines.size());
  for (uint32_t i = 0; i < touches; ++i) marks_[i] = uint32_t{accesses_[i]} << 16 | (i + 1);
  for (uint32_t i = 0; i < touches; ++i) {
    const auto folded = static_cast<uint32_t>(lines[i] ^ lines[i] >> 31);
    slots_[i] = folded * 0x9e3779b1U >> (32 - kTableBits);
  }
}

inline void RunLinks::exchange(std::span<const uint64_t> lines) {
#pragma GCC unroll 4
  for (size_t i = 0; i < lines.size(); ++i) {
    // An empty slot compares the touch with itself, so that only a collision branches.
    const auto collides = [&](uint32_t mark) { return lines[std::min((mark & 0xffff) - size_t{1}, i)] != lines[i]; };
    size_t slot = slots_[i];
    uint32_t mark = table_[slot];
    if (collides(mark)) [[unlikely]] {
      while (collides(mark = table_[slot = (slot + 1) % table_.size()])) continue;
      slots_[i] = slot;
    }
    table_[slot] = marks_[i];
    marks_[i] = mark;
  }
}

inline void RunLinks::collect() {
  const size_t touches = touches_;
  for (size_t i = 0; i < touches; ++i) {
    previous_[i] = marks_[i] & 0xffff;
    previous_accesses_[i] = marks_[i] >> 16;
    is_first_[i] = marks_[i] == 0 ? 1 : 0;
  }
  size_t distinct = 0;
  for_each_above(is_first_.data(), touches, 0, [&](size_t i) {
    firsts_[distinct] = i;
    lasts_[distinct++] = (std::exchange(table_[slots_[i]], 0) & 0xffff) - 1;
  });
  distinct_ = distinct;
}

void RunLinks::link(std::span<const uint64_t> lines, std::span<const uint16_t> spills) {
  assert(lines.size() <= kMaxRunTouches);
  touches_ = lines.size();
  with_best_isa([this, lines, spills](auto) {
    prepare(lines, spills);
    exchange(lines);
    collect();
  });
}

}  // namespace footfall
