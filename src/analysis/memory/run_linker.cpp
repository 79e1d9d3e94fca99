#include "analysis/memory/run_linker.h"

#include <algorithm>
#include <numeric>

#include "base/isa.h"

namespace footfall {

namespace {

// A mark has a touch's position plus 1 in its low half, and its access's number in its high half.
constexpr uint16_t position_in(uint32_t mark) { return mark & 0xffff; }
constexpr uint16_t access_in(uint32_t mark) { return mark >> 16; }

// A slot's state. No line has slot 0, which takes the reads' idle stores.
constexpr uint8_t kWritten = 1;
constexpr uint8_t kShared = 2;  // by several lines

}  // namespace

inline void RunLinker::exchange_marks(const TouchRun& run, TouchParcel& parcel, size_t start) {
  uint16_t* __restrict const accesses = &parcel.accesses[start];
  const auto touches = static_cast<uint32_t>(run.lines.size());
  size_t begin = 0;
  for (size_t spilled = 0; spilled <= run.spills.size(); ++spilled) {
    const size_t end = spilled < run.spills.size() ? run.spills[spilled] + 1 : touches;
    std::iota(accesses + begin, accesses + end, static_cast<uint16_t>(begin - spilled));
    begin = end;
  }
  for (uint32_t i = 0; i < touches; ++i) marks_[i] = uint32_t{accesses[i]} << 16 | (i + 1);
  for (uint32_t i = 0; i < touches; ++i) {
    const auto folded = static_cast<uint32_t>(run.lines[i] ^ run.lines[i] >> 31);
    slots_[i] = std::max(folded * 0x9e3779b1U >> 16, 1U);
  }
  for (uint32_t i = 0; i < touches; ++i) scratch_[i] = slots_[i] & (0 - (run.sites[i] & 1));
  const auto exchange = [&](size_t i) {
    std::swap(latest_marks_[slots_[i]], marks_[i]);
    states_[scratch_[i]] = kWritten;
  };
  size_t i = 0;
  for (; i + 8 <= touches; i += 8) {
    // Other cores last read the parcel's memory. This loop has time to get it back for what is
    // written next: this run's links, and the next run.
    const size_t later = std::min(start + touches + i, TouchParcel::kCapacity - 1);
    __builtin_prefetch(&parcel.lines[later], 1);
    __builtin_prefetch(&parcel.sites[later], 1);
    __builtin_prefetch(&parcel.accesses[later], 1);
    __builtin_prefetch(&parcel.previous[start + i], 1);
    __builtin_prefetch(&parcel.previous_accesses[start + i], 1);
    for (size_t j = 0; j < 8; ++j) exchange(i + j);
  }
  for (; i < touches; ++i) exchange(i);
}

inline uint32_t RunLinker::follow(const TouchRun& run, uint32_t mark, uint64_t line) const {
  while (mark != 0 && run.lines[position_in(mark) - 1] != line)
    mark = marks_[position_in(mark) - 1];
  return mark;
}

inline void RunLinker::link_touches(const TouchRun& run, uint16_t* __restrict previous,
                                    uint16_t* __restrict previous_accesses) {
  const size_t touches = run.lines.size();
  uint16_t position = 0;
  for (size_t i = 0; i < touches; ++i, ++position) {
    previous[i] = position_in(marks_[i]);
    previous_accesses[i] = access_in(marks_[i]);
    // The touch whose mark this one took, or itself if it took none.
    scratch_[i] = std::min<uint16_t>(position_in(marks_[i]) - 1, position);
  }
  const uint64_t* const lines = run.lines.data();
#pragma GCC unroll 4
  for (size_t i = 0; i < touches; ++i) {
    if (lines[scratch_[i]] == lines[i]) [[likely]] {
      continue;
    }
    const uint32_t mark = follow(run, marks_[i], lines[i]);
    previous[i] = position_in(mark);
    previous_accesses[i] = access_in(mark);
    states_[slots_[i]] = kShared;
  }
  for (size_t i = 0; i < touches; ++i) is_first_[i] = previous[i] == 0 ? 1 : 0;
}

inline void RunLinker::list_lines(const TouchRun& run, TouchParcel& parcel,
                                  TouchParcel::Piece& piece) {
  const uint16_t* const previous = &parcel.previous[piece.start];
  uint16_t* const firsts = &parcel.firsts[piece.start];
  uint16_t* const lasts = &parcel.lasts[piece.start];
  uint8_t* const written = &parcel.written[piece.start];
  size_t distinct = 0;
  for_each_above(is_first_.data(), run.lines.size(), 0, [&](size_t i) {
    uint32_t last = latest_marks_[slots_[i]];
    uint8_t state = states_[slots_[i]];
    if (state == kShared) [[unlikely]] {
      last = follow(run, last, run.lines[i]);
      state = 0;
      for (size_t at = position_in(last); at != 0; at = previous[at - 1])
        state |= run.sites[at - 1] & 1;
    }
    firsts[distinct] = i;
    lasts[distinct] = position_in(last) - 1;
    written[distinct++] = state;
  });
  for (size_t k = 0; k < distinct; ++k) {
    latest_marks_[slots_[firsts[k]]] = 0;
    states_[slots_[firsts[k]]] = 0;
  }
  piece.distinct_lines = distinct;
}

void RunLinker::link(TouchParcel& parcel, TouchParcel::Piece& piece) {
  with_best_isa([this, &parcel, &piece](auto) {
    const TouchRun run = parcel.run(piece);
    exchange_marks(run, parcel, piece.start);
    link_touches(run, &parcel.previous[piece.start], &parcel.previous_accesses[piece.start]);
    list_lines(run, parcel, piece);
  });
}

}  // namespace footfall
