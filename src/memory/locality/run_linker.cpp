#include "memory/locality/run_linker.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

// A mark holds a touch's position plus 1 and, above that, the cache line's bits beyond the slot's.
// A slot and a mark thus identify a cache line number of up to 36 bits, as nearly all are.
constexpr unsigned kPositionBits = 12;
constexpr unsigned kSlotBits = 16;
constexpr unsigned kToldBits = kSlotBits + 32 - kPositionBits;
constexpr uint16_t position_in(uint32_t mark) { return mark % (1 << kPositionBits); }

}  // namespace

inline bool RunLinker::make_marks(std::span<const uint64_t> lines) {
  static_assert(kSlots == 1 << kSlotBits && kMaxRunTouches < 1 << kPositionBits);
  const auto touches = static_cast<uint32_t>(lines.size());
  uint32_t untold = 0;
  for (uint32_t i = 0; i < touches; ++i) {
    const auto low = static_cast<uint32_t>(lines[i]);
    const auto high = static_cast<uint32_t>(lines[i] >> 32);
    const uint32_t rest = (low >> kSlotBits | high << (32 - kSlotBits)) ^ high >> kSlotBits;
    untold |= high >> (kToldBits - 32);
    // Adjacent cache lines get adjacent slots, which keeps the used slots in the host's L1 cache.
    slots_[i] = low + (rest * 0x9e3779b1U >> kSlotBits);
    own_marks_[i] = rest << kPositionBits | (i + 1);
  }
  return untold == 0;
}

inline uint32_t RunLinker::follow(std::span<const uint64_t> lines, uint32_t mark,
                                  uint64_t line) const {
  while (mark != 0 && lines[position_in(mark) - 1] != line) mark = marks_[position_in(mark) - 1];
  return mark;
}

inline void RunLinker::link_touches(std::span<const uint64_t> lines, bool marks_tell) {
  const size_t touches = lines.size();
  for_each_loaded(slots_.data(), touches, [&](size_t i, size_t slot) {
    marks_[i] = std::exchange(latest_marks_[slot], own_marks_[i]);
  });
  for (size_t i = 0; i < touches; ++i) {
    previous_[i] = position_in(marks_[i]);
    is_first_[i] = static_cast<int>(marks_[i] == 0) |
                   static_cast<int>((marks_[i] ^ own_marks_[i]) >> kPositionBits != 0);
  }
  const auto mend = [&](size_t i) {
    previous_[i] = position_in(follow(lines, marks_[i], lines[i]));
    is_first_[i] = previous_[i] == 0 ? 1 : 0;
  };
  if (marks_tell) {
    for (size_t i = 0; i < touches; ++i) is_strange_[i] = is_first_[i] & (previous_[i] != 0);
    return for_each_above(is_strange_.data(), touches, 0, mend);
  }
  // For each touch, find the touch whose mark it displaced, or itself if the slot was empty.
  for (uint32_t i = 0; i < touches; ++i) scratch_[i] = std::min(previous_[i] - 1U, i);
  for_each_loaded(scratch_.data(), touches, [&](size_t i, size_t taken) {
    if (lines[taken] != lines[i]) [[unlikely]] {
      mend(i);
    }
  });
}

// Returns how many distinct cache lines there are.
inline size_t RunLinker::list_lines(std::span<const uint64_t> lines) {
  size_t distinct = 0;
  for_each_above(is_first_.data(), lines.size(), 0, [&](size_t i) {
    firsts_[distinct] = i;
    distinct_lines_[distinct] = lines[i];
    lasts_[distinct++] = position_in(follow(lines, latest_marks_[slots_[i]], lines[i])) - 1;
  });
  for (size_t k = 0; k < distinct; ++k) latest_marks_[slots_[firsts_[k]]] = 0;
  return distinct;
}

RunLinks RunLinker::link(std::span<const uint64_t> lines) {
  size_t distinct = 0;
  with_best_isa([this, lines, &distinct](auto) {
    link_touches(lines, make_marks(lines));
    distinct = list_lines(lines);
  });
  return {{previous_.data(), lines.size()},
          {distinct_lines_.data(), distinct},
          {firsts_.data(), distinct},
          {lasts_.data(), distinct}};
}

}  // namespace footfall
