#include "memory/objects/site_refiner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr size_t kRecentForEachPair = 8;
// Finding a site's range costs as much as many lookups, and is wasted on a site that has none or
// moves between several. So it is tried on a sample of the lookups, and less often each time. But
// each thread has ranges of its own, so it is tried again after a switch of threads.
constexpr size_t kLookupsForEachSample = 37;
constexpr uint32_t kMostSamplesBetweenAttempts = 128;

// It is never 0, which stands for an empty entry.
uint64_t key_of(SiteId site, ObjectId object) { return (uint64_t{object} << 32) + site + 1; }

}  // namespace

[[gnu::noinline]] void SiteRefiner::fill(Recent& recent, SiteId site, ObjectId object) {
  auto found = refined_.find(key_of(site, object));
  if (found == refined_.end()) {
    Site refined = catalog_.site(site);
    refined.object = objects_.part_used_by(refined.instruction_address, object);
    refined.module_start = objects_.module_start(catalog_.function(refined.place.function).module,
                                                 refined.instruction_address);
    found = refined_.emplace(key_of(site, object), catalog_.intern(refined, is_write(site))).first;
  }
  const bool has_fields = objects_.objects().type(object).has_fields();
  if (has_fields) fields_.expect(found->second);
  recent = {found->first, found->second | (has_fields ? kByField : 0), 0, 0};
}

void SiteRefiner::refine(std::span<const uint64_t> addresses, SiteId* sites) {
  if (const RangeMap::Range changed = map_.take_changes(); changed.start < changed.end)
    forget_ranges(changed.start, changed.end);
  if (const uint64_t late = objects_.objects().late_types();
      std::exchange(late_types_, late) != late) {
    forget_ranges(0, UINT64_MAX);
    std::ranges::fill(recent_.span(), Recent{});
  }
  if (refined_.size() * kRecentForEachPair > recent_.size()) recent_.grow(2 * recent_.size());
  with_best_isa([this, addresses, sites, ranges = ranges_.data(), owners = map_.finder(),
                 all = recent_.data(), mask = static_cast<uint32_t>(recent_.size() - 1)](auto) {
    size_t lookups_to_sample = lookups_to_sample_;
    const auto refine_one = [&](const uint64_t& address, SiteId& site) {
      const size_t plain = site;
      if (const CachedRange& range = ranges[plain]; address - range.start < range.bytes)
          [[likely]] {
        if (range.refined < kByField) [[likely]] {
          site = range.refined;
          return;
        }
        if (periods_[plain].holds(address - range.start)) {
          site = range.refined - kByField;
          return;
        }
      }
      const ObjectId object = owners.find(address);
      // Neighbouring sites on one object get neighbouring entries.
      Recent& recent = all[(plain + object * 0x9e3779b1) & mask];
      if (recent.key != key_of(plain, object)) [[unlikely]] {
        fill(recent, plain, object);
      }
      site = recent.refined;
      if (site >= kByField) site = fields_.find(site - kByField, object, address, owners);
      if (--lookups_to_sample == 0) [[unlikely]] {
        // The interval varies, so that it does not keep step with a loop.
        lookups_to_sample = kLookupsForEachSample + recent.samples % 8;
        learn_range(recent, plain, site, address);
      }
    };
    const uint64_t* address = addresses.data();
    const uint64_t* const end = address + addresses.size();
    SiteId* site = sites;
    for (; end - address >= 2; address += 2, site += 2) {
      refine_one(address[0], site[0]);
      refine_one(address[1], site[1]);
    }
    if (address != end) refine_one(*address, *site);
    lookups_to_sample_ = lookups_to_sample;
  });
}

[[gnu::noinline]] void SiteRefiner::learn_range(Recent& recent, SiteId site, SiteId refined,
                                                uint64_t address) {
  constexpr uint64_t kReach = INT32_MAX;
  const bool was_away = std::exchange(recent.turn, turn_) != turn_ && ranges_[site].bytes != 0;
  if (!std::has_single_bit(++recent.samples) && recent.samples % kMostSamplesBetweenAttempts != 0 &&
      !was_away)
    return;
  RangeMap::Range range = map_.steady_range_at(address);
  if (range.start >= range.end) return;
  range.start = address - std::min(address - range.start, kReach);
  if (recent.refined >= kByField) {
    periods_[site] = fields_.narrow(recent.refined - kByField, address, range);
    if (periods_[site].reciprocal != 0) refined += kByField;
  }
  if (range.start >= range.end) return;
  if (ranges_[site].bytes == 0) sites_with_ranges_.push_back(site);
  ranges_[site] = {range.start,
                   static_cast<uint32_t>(std::min(range.end - range.start, 2 * kReach)), refined};
}

void SiteRefiner::forget_ranges(uint64_t start, uint64_t end) {
  std::erase_if(sites_with_ranges_, [&](SiteId site) {
    CachedRange& known = ranges_[site];
    if (known.start < end && start < known.start + known.bytes) known.bytes = 0;
    return known.bytes == 0;
  });
}

}  // namespace footfall
