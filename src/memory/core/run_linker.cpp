#include "memory/core/run_linker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/isa.h"
#include "memory/core/run_distances.h"

namespace footfall {

namespace {

// A mark holds a touch's position plus 1 and, above that, the cache line's bits beyond the slot's.
// A slot and a mark thus identify a cache line number of up to 36 bits, as nearly all are.
constexpr unsigned kPositionBits = 12;
constexpr unsigned kSlotBits = 16;
constexpr unsigned kToldBits = kSlotBits + 32 - kPositionBits;
constexpr uint16_t position_in(uint32_t mark) { return mark % (1 << kPositionBits); }

// The values of states_.
constexpr uint8_t kWritten = 1;
constexpr uint8_t kShared = 2;  // several cache lines hash to the slot

constexpr size_t kFewSpills = 12;  // up to here, a pass per spill beats a lookup per touch

}  // namespace

inline bool RunLinker::make_marks(const TouchRun& run) {
  static_assert(kSlots == 1 << kSlotBits && kMaxRunTouches < 1 << kPositionBits);
  const uint64_t* const lines = run.lines.data();
  const auto touches = static_cast<uint32_t>(run.lines.size());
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

inline void RunLinker::exchange_marks(const TouchRun& run, TouchParcel& parcel, size_t start) {
  constexpr size_t kEach = 8;
  const size_t touches = run.lines.size();
  const auto exchange = [&](size_t i, size_t slot) {
    marks_[i] = std::exchange(latest_marks_[slot], own_marks_[i]);
  };
  size_t i = 0;
  for (; i + kEach <= touches; i += kEach) {
    // The parcel's memory was last used by other cores. This loop has time to prefetch what is
    // needed next: this run's link columns, and the next run.
    const size_t later = std::min(start + touches + i, TouchParcel::kCapacity - 1);
    __builtin_prefetch(&parcel.lines[later]);
    __builtin_prefetch(&parcel.sites[start + i]);
    __builtin_prefetch(&parcel.previous[start + i], 1);
    __builtin_prefetch(&parcel.accesses[start + i], 1);
    __builtin_prefetch(&parcel.previous_accesses[start + i], 1);
    for_each_loaded<kEach>(&slots_[i], [&](size_t j, size_t slot) { exchange(i + j, slot); });
  }
  for (; i < touches; ++i) exchange(i, slots_[i]);

  // Flag the written slots. To avoid a branch, reads store into a dummy slot past the end.
  for (i = 0; i < touches; ++i)
    scratch_[i] = kSlots + ((slots_[i] - uint32_t{kSlots}) & (0 - (run.sites[i] & 1)));
  for_each_loaded(scratch_.data(), touches, [&](size_t, size_t slot) { states_[slot] = kWritten; });
}

inline uint32_t RunLinker::follow(const TouchRun& run, uint32_t mark, uint64_t line) const {
  while (mark != 0 && run.lines[position_in(mark) - 1] != line)
    mark = marks_[position_in(mark) - 1];
  return mark;
}

inline void RunLinker::link_touches(const TouchRun& run, bool marks_tell,
                                    uint16_t* __restrict previous) {
  const size_t touches = run.lines.size();
  for (size_t i = 0; i < touches; ++i) {
    previous[i] = position_in(marks_[i]);
    is_first_[i] = static_cast<int>(marks_[i] == 0) |
                   static_cast<int>((marks_[i] ^ own_marks_[i]) >> kPositionBits != 0);
  }
  const auto mend = [&](size_t i) {
    previous[i] = position_in(follow(run, marks_[i], run.lines[i]));
    is_first_[i] = previous[i] == 0 ? 1 : 0;
    states_[slots_[i]] = kShared;
  };
  if (marks_tell) {
    for (size_t i = 0; i < touches; ++i) is_strange_[i] = is_first_[i] & (previous[i] != 0);
    return for_each_above(is_strange_.data(), touches, 0, mend);
  }
  // For each touch, find the touch whose mark it displaced, or itself if the slot was empty.
  for (uint32_t i = 0; i < touches; ++i) scratch_[i] = std::min(previous[i] - 1U, i);
  for_each_loaded(scratch_.data(), touches, [&, lines = run.lines.data()](size_t i, size_t taken) {
    if (lines[taken] != lines[i]) [[unlikely]] {
      mend(i);
    }
  });
}

inline void RunLinker::number_accesses(const TouchRun& run, TouchParcel& parcel, size_t start) {
  uint16_t* __restrict const accesses = &parcel.accesses[start];
  uint16_t* __restrict const previous_accesses = &parcel.previous_accesses[start];
  const uint16_t* __restrict const previous = &parcel.previous[start];
  const size_t touches = run.lines.size();
  size_t begin = 0;
  for (size_t spilled = 0; spilled <= run.spills.size(); ++spilled) {
    const size_t end = spilled < run.spills.size() ? run.spills[spilled] + 1 : touches;
    std::iota(accesses + begin, accesses + end, static_cast<uint16_t>(begin - spilled));
    begin = end;
  }
  for (size_t i = 0; i < touches; ++i)
    previous_accesses[i] = std::max<uint16_t>(previous[i], 1) - 1;
  if (run.spills.size() > kFewSpills) {
    return for_each_loaded(previous_accesses, touches,
                           [=](size_t i, size_t at) { previous_accesses[i] = accesses[at]; });
  }
  for (const uint16_t spill : run.spills) {
    const auto next = static_cast<int16_t>(spill + 1);
    for (size_t i = spill; i < touches; ++i)
      previous_accesses[i] -= static_cast<int16_t>(previous[i]) > next ? 1 : 0;
  }
}

inline void RunLinker::list_lines(const TouchRun& run, TouchParcel& parcel,
                                  TouchParcel::Piece& piece) {
  const uint16_t* const previous = &parcel.previous[piece.start];
  uint16_t* const firsts = &parcel.firsts[piece.start];
  uint16_t* const lasts = &parcel.lasts[piece.start];
  uint8_t* const written = &parcel.written[piece.start];
  uint64_t* const lines = &parcel.distinct_lines[piece.start];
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
    lines[distinct] = run.lines[i];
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
    const bool marks_tell = make_marks(run);
    exchange_marks(run, parcel, piece.start);
    link_touches(run, marks_tell, &parcel.previous[piece.start]);
    number_accesses(run, parcel, piece.start);
    list_lines(run, parcel, piece);
  });
}

void link_runs(TouchParcel& parcel) {
  thread_local const auto linker = std::make_unique<RunLinker>();
  for (TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind != TouchParcel::Kind::kRun) continue;
    linker->link(parcel, piece);
    measure_inside_run(parcel.links(piece).previous, &parcel.distances[piece.start]);
  }
}

}  // namespace footfall
