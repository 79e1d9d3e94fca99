#include "memory/locality/short_reuses.h"

#include <numeric>

#include "base/isa.h"
#include "memory/locality/bit_counts.h"
#include "memory/locality/run_distances.h"

namespace footfall {

namespace {

// Consecutive touches with equal distances would stall on one counter, so each has several copies.
constexpr size_t kCounterCopies = 4;
constexpr size_t kFewSpills = 12;  // up to here, a pass per spill beats a lookup per touch
constexpr size_t kPieceTouches = (kMaxRunTouches - kMaxEpochVisits) / 64 * 64;

using DistanceCounters = std::array<uint32_t, (kMaxEpochVisits + 1) * kCounterCopies>;

// Counts the touches of a run from `first` on.
void count_run(std::span<const uint16_t> links, size_t first, DistanceCounters& counters) {
  std::array<uint32_t, kMaxRunTouches> all;
  measure_inside_run(links, all.data());
  with_best_isa([links = links.subspan(first), distances = all.data() + first,
                 counts = counters.data()](auto) {
    std::array<uint16_t, kMaxRunTouches> places;
    uint16_t copy = 0;
    for (size_t i = 0; i < links.size(); ++i, ++copy) {
      const auto distance = static_cast<uint16_t>(distances[i]);
      places[i] =
          (links[i] == 0 ? kMaxEpochVisits : distance) * kCounterCopies + copy % kCounterCopies;
    }
    for_each_loaded(places.data(), links.size(), [counts](size_t, size_t at) { ++counts[at]; });
  });
}

// Makes a run of the piece of an epoch that begins at `start`. In front of the piece, the run has
// one touch for each line that the epoch has met before, in the order of their last touches.
// Returns the number of those. `last_touches` has a bit for each line's last touch up to the end of
// the piece, and gets one for its last before the piece.
size_t make_run(std::span<const uint16_t> piece, uint16_t start, uint64_t* last_touches,
                uint16_t* __restrict run) {
  alignas(64) std::array<uint8_t, kPieceTouches> goes_back{};
  for (size_t i = 0; i < piece.size(); ++i)
    goes_back[i] = static_cast<uint16_t>(piece[i] - 1) < start ? 1 : 0;
  for_each_above(goes_back.data(), piece.size(), 0, [&](size_t i) {
    const size_t previous = piece[i] - 1;
    last_touches[previous / 64] |= uint64_t{1} << previous % 64;
  });
  std::array<uint32_t, kEpochWords> before;
  const BitRanks ranks({last_touches, start / size_t{64} + 1}, before.data());
  const size_t lines = ranks.below(start);
  std::fill_n(run, lines, 0);
  const auto shift = static_cast<uint16_t>(start - lines);
  for (size_t i = 0; i < piece.size(); ++i) run[lines + i] = piece[i] - (piece[i] != 0 ? shift : 0);
  for_each_above(goes_back.data(), piece.size(), 0,
                 [&](size_t i) { run[lines + i] = ranks.below(piece[i]); });
  return lines;
}

// A long epoch is measured in pieces, from its end to its start.
void count_distances(std::span<const uint16_t> links, const Visits& visits,
                     DistanceCounters& counters) {
  std::array<uint64_t, kEpochWords> last_touches;
  if (links.size() > kMaxRunTouches) {
    std::fill_n(last_touches.begin(), links.size() / 64 + 1, 0);
    for (const size_t last : std::span(visits.lasts, visits.count))
      last_touches[last / 64] |= uint64_t{1} << last % 64;
  }
  while (links.size() > kMaxRunTouches) {
    const size_t start = links.size() - kPieceTouches;
    std::array<uint16_t, kMaxRunTouches> run;
    size_t lines = 0;
    with_best_isa([&](auto) {
      lines = make_run(links.subspan(start), start, last_touches.data(), run.data());
    });
    count_run({run.data(), lines + kPieceTouches}, lines, counters);
    links = links.first(start);
  }
  count_run(links, 0, counters);
}

// Finds the access of each touch, and that of the previous touch of its cache line.
void number_accesses(std::span<const uint16_t> links, std::span<const uint16_t> spills,
                     uint16_t* __restrict accesses, uint16_t* __restrict previous) {
  const size_t touches = links.size();
  size_t begin = 0;
  for (size_t spilled = 0; spilled <= spills.size(); ++spilled) {
    const size_t end = spilled < spills.size() ? spills[spilled] + 1 : touches;
    std::iota(accesses + begin, accesses + end, static_cast<uint16_t>(begin - spilled));
    begin = end;
  }
  for (size_t i = 0; i < touches; ++i) previous[i] = std::max<uint16_t>(links[i], 1) - 1;
  if (spills.size() > kFewSpills)
    return for_each_loaded(previous, touches,
                           [=](size_t i, size_t at) { previous[i] = accesses[at]; });
  for (const uint16_t spill : spills) {
    const auto next = static_cast<uint16_t>(spill + 1);
    for (size_t i = spill; i < touches; ++i) previous[i] -= links[i] > next ? 1 : 0;
  }
}

void find_levels(const EpochBatch& batch, const Epoch& epoch, ShortReuses& out) {
  // This would be too large for the stacks of some threads that call the C API.
  static thread_local ZeroedArray<uint16_t> scratch(2 * kMaxEpochTouches);
  uint16_t* const accesses = scratch.data();
  uint16_t* const previous = accesses + epoch.touches;
  number_accesses(batch.links_of(epoch), batch.spills_of(epoch), accesses, previous);
  const auto start = static_cast<uint16_t>(epoch.accesses_before % kBlockAccesses);
  uint8_t* __restrict const levels = &out.levels[epoch.first_link];
  for (size_t i = 0, touches = epoch.touches; i < touches; ++i) {
    const auto differing = static_cast<uint16_t>((start + accesses[i]) ^ (start + previous[i]));
    // A float's exponent gives the bit width in a way that every instruction set can vectorise.
    levels[i] = (std::bit_cast<uint32_t>(static_cast<float>(differing * 2 + 1)) >> 23) - 127;
  }
  const Visits visits = batch.visits_of(epoch);
  for (size_t k = 0; k < visits.count; ++k) {
    out.first_accesses[epoch.first_visit + k] = accesses[visits.firsts[k]];
    out.last_accesses[epoch.first_visit + k] = accesses[visits.lasts[k]];
  }
}

}  // namespace

void measure_short_reuses(const EpochBatch& batch, ShortReuses& out) {
  out.counts = {};
  if (batch.link_count == 0) return;
  out.levels.grow(batch.link_count);
  out.first_accesses.grow(batch.visit_room());
  out.last_accesses.grow(batch.visit_room());
  DistanceCounters counters{};
  batch.for_each_step([&](const Epoch& epoch) {
    if (!epoch.has_links) return;
    count_distances(batch.links_of(epoch), batch.visits_of(epoch), counters);
    with_best_isa([&](auto) { find_levels(batch, epoch, out); });
  });
  for (size_t distance = 0; distance < kMaxEpochVisits; ++distance) {
    const uint32_t* const copies = &counters[distance * kCounterCopies];
    out.counts[distance] = std::accumulate(copies, copies + kCounterCopies, 0U);
  }
}

}  // namespace footfall
