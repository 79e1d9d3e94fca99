#include "memory/cache/hierarchy.h"

#include <algorithm>
#include <array>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr uint32_t kCoreGroups = 31;

constexpr uint32_t only_core(uint32_t core) { return 2 * core + 1; }
constexpr uint32_t group_of_core(uint32_t core) { return 2U << core % kCoreGroups; }

// Room for one level's events, which is not cleared before each use.
template <class T, size_t Count>
union Scratch {
  Scratch() {}  // NOLINT(modernize-use-equals-default)
  std::array<T, Count> items;
};
// A visit has one miss at each level, and each level adds one line that leaves.
using Events = Scratch<CacheEvent, (MemoryConfig::kMaxLevels + 1) * kMaxEpochVisits + 1>;

}  // namespace

Hierarchy::Hierarchy(const MemoryConfig& config, std::span<HierarchyListener* const> listeners)
    : config_(config), listeners_(listeners), pages_(config) {
  if (config.caches[0].shared) shared_.first = FirstCache::create(geometry_of(0));
  for (size_t level = 1; level < config.caches.size(); ++level) {
    shared_.lower.push_back(config.caches[level].shared ? Cache::create(geometry_of(level))
                                                        : nullptr);
  }
}

CacheGeometry Hierarchy::geometry_of(size_t level) const {
  const bool tells_all = std::ranges::any_of(listeners_, &HierarchyListener::wants_clean_evictions);
  const TlbShape& tlb = config_.tlb;
  if (level == config_.caches.size())
    return {tlb.sets(), tlb.ways, tlb.page_bytes, static_cast<uint8_t>(level), tells_all};
  const CacheShape& shape = config_.caches[level];
  return {config_.sets_of(shape), shape.ways, config_.cache_line_bytes, static_cast<uint8_t>(level),
          tells_all};
}

void Hierarchy::fill_in(Core& core) const {
  core.first = shared_.first ? shared_.first : FirstCache::create(geometry_of(0));
  for (const std::shared_ptr<Cache>& shared : shared_.lower)
    core.lower.push_back(shared ? shared : Cache::create(geometry_of(core.lower.size() + 1)));
  core.tlb = FirstCache::create(geometry_of(config_.caches.size()));
}

uint32_t Hierarchy::core_of(uint32_t thread) {
  const auto [found, is_new] = cores_by_thread_.try_emplace(thread, cores_.size());
  if (!is_new) return found->second;
  if (free_cores_.empty()) {
    cores_.emplace_back();
  } else {
    found->second = free_cores_.back();
    free_cores_.pop_back();
  }
  fill_in(cores_[found->second]);
  if (cores_.size() == 2 && holders_.size() == 0) {
    holders_.grow(line_count_);
    std::ranges::fill(holders_.span(), only_core(0));
  }
  return found->second;
}

void Hierarchy::end_thread(uint32_t thread) {
  const auto found = cores_by_thread_.find(thread);
  if (found == cores_by_thread_.end()) return;
  cores_[found->second] = {};
  free_cores_.push_back(found->second);
  cores_by_thread_.erase(found);
}

void Hierarchy::tell(const Epoch& epoch, const Visits& visits, std::span<const CacheEvent> events) {
  if (events.empty()) return;
  for (HierarchyListener* listener : listeners_) listener->hear(epoch, visits, events);
}

void Hierarchy::serve(const Epoch& epoch, const Visits& visits, const uint32_t* numbers,
                      uint32_t* places) {
  const uint32_t number = core_of(epoch.thread);
  Core& core = cores_[number];
  for (size_t k = 0; k < visits.count && cores_.size() > 1; ++k)
    __builtin_prefetch(holders_.data() + numbers[k], 1);
  translate(epoch, visits, core);

  line_count_ = std::max(line_count_, highest_of({numbers, visits.count}) + 1);
  std::array<Events, 2> buffers;
  CacheEvent* start = buffers[0].items.data();
  CacheEvent* end = core.first->serve(
      {visits.count, epoch.touches, visits.lines, visits.lasts, visits.writes}, places, start);
  tell(epoch, visits, {start, end});
  for (size_t level = 1; level <= core.lower.size() && start != end; ++level) {
    const std::span<const CacheEvent> above(start, end);
    start = buffers[level % 2].items.data();
    end = core.lower[level - 1]->serve(above, start);
    tell(epoch, visits, {start, end});
  }
  if (cores_.size() > 1) keep_coherent(epoch, visits, numbers, number);
}

void Hierarchy::translate(const Epoch& epoch, const Visits& visits, Core& core) {
  std::array<uint64_t, kMaxEpochVisits> pages;
  pages_.find_keys(visits, pages.data());
  std::array<uint32_t, kMaxEpochVisits> places;
  Events buffer;
  CacheEvent* const start = buffer.items.data();
  CacheEvent* end = core.tlb->serve({visits.count, epoch.touches, pages.data(), visits.lasts},
                                    places.data(), start);
  // A page that is in a TLB has been touched.
  for (const CacheEvent& event : std::span(start, end)) {
    if (!event.is_miss()) continue;
    if (const auto fault = pages_.touch(event.line, visits.page_shifts[event.origin]))
      *end++ = {event.line, event.origin, *fault, event.level};
  }
  tell(epoch, visits, {start, end});
}

void Hierarchy::invalidate(Core& core, uint64_t line, uint32_t origin) {
  if (!core.tlb) return;
  for (size_t level = 0; level < config_.caches.size(); ++level) {
    if (config_.caches[level].shared) continue;
    if (level == 0 ? core.first->invalidate(line) : core.lower[level - 1]->invalidate(line))
      invalidations_.push_back(
          {line, origin, CacheEvent::Kind::kInvalidation, static_cast<uint8_t>(level)});
  }
}

// No other thread runs during an epoch, so it does not matter when in the epoch a write came.
void Hierarchy::keep_coherent(const Epoch& epoch, const Visits& visits, const uint32_t* numbers,
                              uint32_t core) {
  holders_.grow(line_count_);
  const uint32_t alone = only_core(core);
  // The other cores' sets are far away, so they are all fetched before any is changed.
  const auto note_loser = [&](uint32_t other, uint32_t k) {
    losers_.emplace_back(other, k);
    for (size_t level = 0; level < cores_[other].lower.size(); ++level) {
      if (!shared_.lower[level]) cores_[other].lower[level]->prefetch(visits.lines[k]);
    }
  };
  for (uint32_t k = 0; k < visits.count; ++k) {
    uint32_t& holders = holders_[numbers[k]];
    if (holders == alone) continue;
    const bool is_one = holders % 2 == 1;
    if (holders != 0 && visits.writes[k] == 0) {
      holders = (is_one ? group_of_core(holders / 2) : holders) | group_of_core(core);
      continue;
    }
    if (is_one) note_loser(holders / 2, k);
    for (uint32_t groups = is_one ? 0 : holders / 2; groups != 0; groups &= groups - 1) {
      for (size_t other = std::countr_zero(groups); other < cores_.size(); other += kCoreGroups) {
        if (other != core) note_loser(other, k);
      }
    }
    holders = alone;
  }
  for (const auto& [other, k] : losers_) invalidate(cores_[other], visits.lines[k], k);
  losers_.clear();
  tell(epoch, visits, invalidations_);
  invalidations_.clear();
}

void Hierarchy::follow(const PageChange& change) {
  for (const PageTable::Keys& keys : pages_.follow(change)) {
    for (Core& core : cores_) {
      if (core.tlb) core.tlb->forget(keys.first, keys.last);
    }
  }
}

}  // namespace footfall
