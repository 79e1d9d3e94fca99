// The part of EpochBuilder that ends blocks and epochs, and writes their visits and traffic out.
#include <algorithm>
#include <cstring>
#include <utility>

#include "base/isa.h"
#include "memory/core/epoch_builder.h"

namespace footfall {

namespace {

// Slots are prefetched where visits have more touches than the first of these numbers, and at most
// the second.
constexpr uint32_t kTouchesOfDenseVisit = 2;
constexpr uint32_t kTouchesOfFrequentVisit = 24;

}  // namespace

void EpochBuilder::reset_sets() {
  std::memset(cache_room_.data(), cache_ways_, cache_set_mask_ + 1);
  std::memset(tlb_room_.data(), tlb_ways_, tlb_set_mask_ + 1);
  if (++epoch_number_ < seen_pages_.size()) return;
  seen_pages_.fill(0);
  epoch_number_ = 1;
}

void EpochBuilder::end_block() {
  with_best_isa([this](auto) {
    const size_t count = epoch_.visits;
    const uint16_t start = std::exchange(block_start_, epoch_.touches);
    const uint8_t bit = block_bit();
    Column<uint16_t> lasts;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; ++k) lasts[k] = states_[k]->last();
    std::fill(lasts.begin() + count, lasts.begin() + padded(count), 0);
    for (size_t k = 0; k < padded(count); ++k) blocks_[k] |= lasts[k] > start ? bit : 0;
  });
  ++epoch_.further_blocks;
}

// Takes what has come since the locks last changed. `out` needs room for each visit.
size_t EpochBuilder::put_traffic(Traffic* out, const Mappings& mappings) {
  std::array<uint8_t, kMaxEpochVisits + 1> used;
  size_t count = 0;
  for (size_t k = 0, visits = epoch_.visits; k < visits; ++k) {
    const auto& [reads, writes] = states_[k]->halves;
    used[count] = k;
    count += (reads.count | writes.count) != 0 ? 1 : 0;
  }
  const bool has_shared_memory = mappings.has_shared_memory();
  Mappings::Area area;
  for (size_t i = 0; i < count; ++i) {
    const uint16_t k = used[i];
    const std::array<Half, 2>& halves = states_[k]->halves;
    const Half& half = halves[halves[1].count != 0 ? 1 : 0];
    out[i] = {half.parts, 0, locks_, refined_sites_[half.last - 1], half.count, k};
    if (!has_shared_memory) continue;
    const uint64_t address = lines_[k] << line_shift_;
    if (address < area.start || address >= area.end) area = mappings.at(address);
    if (area.kind.shared_origin != 0) out[i].shared_line = area.kind.shared_origin + address;
  }
  return count;
}

void EpochBuilder::set_traffic_aside(const Mappings& mappings) {
  earlier_traffic_.grow(epoch_.traffic + kMaxEpochVisits);
  Traffic* const first = &earlier_traffic_[epoch_.traffic];
  const size_t count = put_traffic(first, mappings);
  epoch_.traffic += count;
  for (const Traffic& traffic : std::span(first, count)) {
    for (Half& half : states_[traffic.visit]->halves) {
      earlier_parts_[traffic.visit] |= std::exchange(half.parts, 0);
      half.count = 0;
    }
  }
}

// It also ends the visits in their slots. Returns the highest path.
inline PathId EpochBuilder::put_visits(VisitColumns& out) {
  const size_t count = epoch_.visits;
  const size_t at = epoch_.first_visit;
  uint64_t* const parts = &out.parts[at];
  Column<uint16_t> last_reads;
  Column<uint16_t> last_writes;
  for (size_t k = 0; k < count; ++k) {
    Slot& slot = *states_[k];
    auto& [reads, writes] = slot.halves;
    parts[k] = std::exchange(reads.parts, 0) | std::exchange(writes.parts, 0);
    last_reads[k] = std::exchange(reads.last, 0);
    last_writes[k] = std::exchange(writes.last, 0);
    reads.count = writes.count = 0;
    slot.set_key(slot.key() + Slot::kDormant);
  }
  uint16_t* __restrict const lasts = &out.lasts[at];
  uint16_t* __restrict const writes = &out.writes[at];
  PathId highest = 0;
  for (size_t k = 0; k < padded(count); ++k) {
    lasts[k] = std::max(last_reads[k], last_writes[k]) - 1;
    writes[k] = last_writes[k] != 0 ? 1 : 0;
    highest = std::max(highest, paths_[k]);
  }
  if (epoch_.further_blocks > 0) {
    uint8_t* __restrict const blocks = &out.blocks[at];
    const uint16_t start = std::exchange(block_start_, 0);
    const uint8_t bit = block_bit();
    for (size_t k = 0; k < padded(count); ++k)
      blocks[k] = blocks_[k] | (lasts[k] >= start ? bit : 0);
    blocks_ = {};
  }
  std::copy_n(lines_.begin(), count, &out.lines[at]);
  std::copy_n(first_sites_.begin(), count, &out.sites[at]);
  std::copy_n(paths_.begin(), count, &out.paths[at]);
  std::copy_n(firsts_.begin(), count, &out.firsts[at]);
  std::copy_n(page_shifts_.begin(), count, &out.page_shifts[at]);
  if (std::exchange(has_extras_, false)) std::fill_n(extras_.begin(), count, Extra{});
  reset_sets();
  return highest;
}

void EpochBuilder::close(EpochBatch& out, const Mappings& mappings) {
  epoch_.first_visit = std::exchange(out.visit_count, out.visit_count + epoch_.visits);
  out.visits.grow(out.visit_room());
  const size_t earlier = epoch_.traffic;
  if (epoch_.has_traffic) {
    epoch_.first_traffic = out.traffic_count;
    out.traffic.grow(out.traffic_count + earlier + kMaxEpochVisits);
    Traffic* const next =
        std::copy_n(earlier_traffic_.data(), earlier, &out.traffic[out.traffic_count]);
    epoch_.traffic += put_traffic(next, mappings);
    out.traffic_count += epoch_.traffic;
  }
  with_best_isa([this, &out](auto) {
    out.path_count = std::max<size_t>(out.path_count, put_visits(out.visits) + size_t{1});
  });
  for (size_t k = 0; earlier > 0 && k < epoch_.visits; ++k)
    out.visits.parts[epoch_.first_visit + k] |= std::exchange(earlier_parts_[k], 0);
  if (epoch_.has_links) {
    epoch_.first_link = std::exchange(out.link_count, out.link_count + epoch_.touches);
    out.links.grow(out.link_count);
    std::copy_n(links_.data(), epoch_.touches, &out.links[epoch_.first_link]);
    epoch_.first_spill = out.spills.size();
    out.spills.insert(out.spills.end(), spills_.begin(), spills_.end());
  }
  epoch_.first_further_owner = out.further_owners.size();
  epoch_.further_owners = further_owners_.size();
  out.further_owners.insert(out.further_owners.end(), further_owners_.begin(),
                            further_owners_.end());
  out.steps.emplace_back(epoch_);

  has_frequent_visits_ = epoch_.visits >= kMaxEpochVisits / 4 &&
                         kTouchesOfDenseVisit * epoch_.visits < epoch_.touches &&
                         kTouchesOfFrequentVisit * epoch_.visits >= epoch_.touches;
  epoch_.touches = epoch_.visits = epoch_.spills = epoch_.traffic = epoch_.further_blocks = 0;
  told_visits_ = 0;
  spills_.clear();
  further_owners_.clear();
}

}  // namespace footfall
