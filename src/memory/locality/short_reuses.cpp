#include "memory/locality/short_reuses.h"

#include <numeric>

#include "base/isa.h"
#include "memory/locality/run_distances.h"

namespace footfall {

namespace {

// Consecutive touches with equal distances would stall on one counter, so each has several copies.
constexpr size_t kCounterCopies = 4;
constexpr size_t kFewSpills = 12;  // up to here, a pass per spill beats a lookup per touch

using DistanceCounters = std::array<uint32_t, (kMaxEpochVisits + 1) * kCounterCopies>;
using TouchColumn = std::array<uint16_t, kMaxEpochTouches + 1>;

void count_distances(std::span<const uint16_t> links, DistanceCounters& counters) {
  std::array<uint32_t, kMaxEpochTouches> distances;
  measure_inside_run(links, distances.data());
  with_best_isa([links, &distances, counts = counters.data()](auto) {
    TouchColumn places;
    uint16_t copy = 0;
    for (size_t i = 0; i < links.size(); ++i, ++copy) {
      const auto distance = static_cast<uint16_t>(distances[i]);
      places[i] =
          (links[i] == 0 ? kMaxEpochVisits : distance) * kCounterCopies + copy % kCounterCopies;
    }
    for_each_loaded(places.data(), links.size(), [counts](size_t, size_t at) { ++counts[at]; });
  });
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
    const auto next = static_cast<int16_t>(spill + 1);
    for (size_t i = spill; i < touches; ++i)
      previous[i] -= static_cast<int16_t>(links[i]) > next ? 1 : 0;
  }
}

void find_levels(const EpochBatch& batch, const Epoch& epoch, ShortReuses& out) {
  TouchColumn accesses;
  TouchColumn previous;
  number_accesses(batch.links_of(epoch), batch.spills_of(epoch), accesses.data(), previous.data());
  const auto start = static_cast<uint16_t>(epoch.accesses_before % kBlockAccesses);
  uint8_t* __restrict const levels = &out.levels[epoch.first_link];
  for (size_t i = 0, touches = epoch.touches; i < touches; ++i) {
    const auto differing =
        static_cast<uint16_t>(((start + accesses[i]) ^ (start + previous[i])) * 2 + 1);
    // A float's exponent gives the bit width in a way that every instruction set can vectorise.
    levels[i] = (std::bit_cast<uint32_t>(static_cast<float>(differing)) >> 23) - 127;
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
    count_distances(batch.links_of(epoch), counters);
    with_best_isa([&](auto) { find_levels(batch, epoch, out); });
  });
  for (size_t distance = 0; distance < kMaxEpochVisits; ++distance) {
    const uint32_t* const copies = &counters[distance * kCounterCopies];
    out.counts[distance] = std::accumulate(copies, copies + kCounterCopies, 0U);
  }
}

}  // namespace footfall
