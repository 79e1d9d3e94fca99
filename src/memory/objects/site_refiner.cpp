#include "memory/objects/site_refiner.h"

#include <algorithm>

#include "base/isa.h"

namespace footfall {

namespace {

// Finding a site's range costs as much as many lookups, and is wasted on a site that has none. So
// the interval between attempts grows while they fail.
constexpr size_t kLookupsPerAttempt = 128;
constexpr size_t kMaxBackoff = 4099;

[[gnu::noinline]] SiteId intern_on(Catalog& catalog, const ObjectTracker& objects, SiteId site,
                                   ObjectId object) {
  Site refined = catalog.site(site);
  refined.object = object;
  refined.module_start = objects.module_start(catalog.function(refined.place.function).module,
                                              refined.instruction_address);
  return catalog.intern(refined, is_write(site));
}

}  // namespace

inline SiteId SiteRefiner::refined(SiteId site, ObjectId object) {
  const uint64_t key = uint64_t{object} << 32 | site;
  Recent& recent = recent_[(site + object * 1361) % kRecentPairs];
  if (recent.key != key) [[unlikely]] {
    recent = {key, intern_on(catalog_, objects_, site, object)};
  }
  return recent.refined;
}

void SiteRefiner::refine(std::span<const uint64_t> addresses, const SiteId* plain,
                         SiteId* __restrict sites) {
  if (const RangeMap::Range changed = map_.take_changes(); changed.start < changed.end) {
    forget_ranges(changed.start, changed.end);
  }
  std::array<uint16_t, kMostAccesses> positions;
  std::array<uint64_t, kMostAccesses> outliers;
  std::array<ObjectId, kMostAccesses> owners;
  size_t count = 0;
  with_best_isa([&, addresses, plain, sites, known = ranges_.data()](auto) {
    std::array<uint8_t, kMostAccesses> is_outlier;
    const size_t size = addresses.size();
    std::fill_n(&is_outlier[size / 64 * 64], 64, 0);
    for_each_loaded(plain, size, [&](size_t i, size_t site) {
      const CachedRange& range = known[site];
      sites[i] = range.refined;
      is_outlier[i] = addresses[i] - range.start >= range.bytes ? 1 : 0;
    });
    size_t found = 0;
    for_each_above(is_outlier.data(), size, 0, [&](size_t i) {
      positions[found] = i;
      outliers[found++] = addresses[i];
    });
    map_.find({outliers.data(), found}, owners.data());
    for (size_t k = 0; k < found; ++k)
      sites[positions[k]] = refined(plain[positions[k]], owners[k]);
    count = found;
  });
  for (lookups_ += count; lookups_ >= kLookupsPerAttempt + backoff_;) {
    lookups_ -= kLookupsPerAttempt + backoff_;
    const size_t k = lookups_ % count;
    const bool has_learnt = learn_range(plain[positions[k]], outliers[k]);
    backoff_ = has_learnt ? 0 : std::min(backoff_ + 1, kMaxBackoff);
  }
}

bool SiteRefiner::learn_range(SiteId site, uint64_t address) {
  constexpr uint64_t kReach = INT32_MAX;
  const RangeMap::Range range = map_.steady_range_at(address);
  if (range.start >= range.end) return false;
  if (ranges_[site].bytes == 0) sites_with_ranges_.push_back(site);
  const uint64_t start = address - std::min(address - range.start, kReach);
  ranges_[site] = {start, static_cast<uint32_t>(std::min(range.end - start, 2 * kReach)),
                   refined(site, range.owner)};
  return true;
}

void SiteRefiner::forget_ranges(uint64_t start, uint64_t end) {
  std::erase_if(sites_with_ranges_, [&](SiteId site) {
    CachedRange& known = ranges_[site];
    if (known.start < end && start < known.start + known.bytes) known.bytes = 0;
    return known.bytes == 0;
  });
}

}  // namespace footfall
