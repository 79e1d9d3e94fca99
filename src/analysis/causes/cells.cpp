#include "analysis/causes/cells.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "base/isa.h"

namespace footfall {

struct Cells::Index : boost::unordered_flat_map<uint64_t, uint32_t> {};

Cells::Cells(size_t levels)
    : levels_(levels), entries_(kEntries), index_(std::make_unique<Index>()) {}

Cells::~Cells() = default;

void Cells::write_back(Entry& entry) {
  if (entry.key == Entry{}.key) return;
  cells_[entry.index].accesses += std::exchange(entry.accesses, 0);
  cells_[entry.index].last_address = entry.last_address;
}

[[gnu::noinline]] void Cells::load(Entry& entry, uint64_t key) {
  write_back(entry);
  const auto [found, is_new] = index_->try_emplace(key, cells_.size());
  if (is_new) {
    cells_.emplace_back().site = static_cast<SiteId>(key);
    cells_.back().object = key >> 32;
    misses_.resize(cells_.size() * levels_);
  }
  entry = {key, 0, cells_[found->second].last_address, found->second};
}

void Cells::count(const TouchRun& run, const RunDetails& details, bool counted, int32_t* steps) {
  const uint64_t weight = counted ? 1 : 0;
  with_best_isa([this, weight, steps, sites = run.sites, objects = details.objects,
                 lows = details.lows, entries = entries_.data()](auto) {
    const size_t touches = sites.size();
    std::array<uint64_t, kMaxRunTouches> keys;
    std::array<uint32_t, kMaxRunTouches> offsets;
    for (size_t i = 0; i < touches; ++i) keys[i] = key_of(sites[i], objects[i]);
    for (size_t i = 0; i < touches; ++i) offsets[i] = slot_of(sites[i], objects[i]) * sizeof(Entry);
#pragma GCC unroll 4
    for (size_t i = 0; i < touches; ++i) {
      Entry& entry = *reinterpret_cast<Entry*>(reinterpret_cast<char*>(entries) + offsets[i]);
      if (entry.key != keys[i]) [[unlikely]] {
        load(entry, keys[i]);
      }
      entry.accesses += weight;
      const uint32_t low = lows[i];
      steps[i] = static_cast<int32_t>(low - std::exchange(entry.last_address, low));
    }
  });
  // An access counts at its last touch.
  for (const uint16_t spill : run.spills)
    entry_of(run.sites[spill], details.objects[spill]).accesses -= weight;
}

void Cells::absorb(Cells& other) {
  for (Entry& entry : other.entries_) other.write_back(entry);
  for (uint32_t i = 0; i < other.cells_.size(); ++i) {
    const Cell& part = other.cells_[i];
    if (part.accesses == 0) continue;
    const uint32_t index = index_of(part.site, part.object);
    Cell& sum = cells_[index];
    sum.accesses += part.accesses;
    sum.tlb_misses += part.tlb_misses;
    sum.used_parts += part.used_parts;
    sum.fetched_parts |= part.fetched_parts;
    sum.missed = std::max(sum.missed, part.missed);
    sum.sampled = std::max(sum.sampled, part.sampled);
    for (size_t level = 0; level < levels_; ++level) {
      LevelMisses& to = misses(index)[level];
      const LevelMisses& from = other.misses(i)[level];
      to = {to.all + from.all, to.cold + from.cold, to.conflict + from.conflict,
            to.sharp_conflict + from.sharp_conflict};
    }
  }
}

}  // namespace footfall
