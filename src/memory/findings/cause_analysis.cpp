#include "memory/findings/cause_analysis.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/isa.h"
#include "memory/core/reuse_histogram.h"
#include "memory/findings/object_footprints.h"
#include "memory/findings/sharing.h"

namespace footfall {

namespace {

constexpr size_t kLeastPrefetched = kMaxEpochVisits / 2;

// The state of an entry of a first-level cache.
struct CacheLineCopy {
  uint64_t used_parts;
  uint32_t fetcher;  // the row of the site that missed, or 0 if that was not counted
  uint32_t owner;    // 1 + an object whose footprint is known to include the cache line

  // Each part is credited, at its first use, to the site that fetched the copy.
  void use(uint64_t parts, uint64_t* credits) {
    const uint64_t known = std::exchange(used_parts, used_parts | parts);
    credits[fetcher] += std::popcount(parts & ~known);
  }
};

}  // namespace

struct CauseAnalysis::Image {
  Image(uint32_t cache_line_bytes, size_t levels)
      : causes(levels, std::vector<Causes>(1)), steps(cache_line_bytes) {}

  [[gnu::noinline]] uint32_t add_row(SiteId site) {
    rows[site] = sites.size();
    sites.push_back(site);
    used_parts.push_back(0);
    for (std::vector<Causes>& level : causes) level.emplace_back();
    return rows[site];
  }

  // A site gets a row in these lists at its first miss. Row 0 absorbs uncounted fetches.
  ZeroedArray<uint32_t> rows;  // by site
  std::vector<SiteId> sites{0};
  std::vector<uint64_t> used_parts{0};
  std::vector<std::vector<Causes>> causes;  // by level and row

  ZeroedArray<ObjectCounts> objects;
  ObjectFootprints footprints;
  std::map<uint32_t, ZeroedArray<CacheLineCopy>> first_caches;  // by thread; 0 if shared
  StrideSampler steps;
  ThreadSharing sharing;
  SharedMemoryLog shared_memory;
  HeatGrid heat;
  uint64_t touches = 0;  // counted touches only
  bool has_gap = false;
};

// An epoch's visits, and what the earlier stages have found out about them.
struct CauseAnalysis::Facts {
  Image& image;
  const Epoch& epoch;
  Visits visits;
  const uint32_t* numbers;
  const uint32_t* distances;
  const uint32_t* own_distances;
  const uint8_t* outcomes;
  const uint8_t* coherence;
  const uint8_t* effects;
  const uint32_t* places;
  CacheLineCopy* copies;
};

CauseAnalysis::CauseAnalysis(const MemoryConfig& config, const Catalog& catalog)
    : config_(config), catalog_(catalog), path_misses_(config.caches.size() + 1) {}

CauseAnalysis::~CauseAnalysis() = default;

CauseAnalysis::Image& CauseAnalysis::image_of(uint32_t number) {
  std::unique_ptr<Image>& image = images_[number];
  if (!image) image = std::make_unique<Image>(config_.cache_line_bytes, config_.caches.size());
  return *image;
}

void CauseAnalysis::add(const EpochBatch& batch, const VisitReuses& reuses,
                        const VisitOutcomes& outcomes, const BatchStalls& stalls) {
  while (objects_.size() < batch.site_count) {
    wholes_.push_back(catalog_.without_fields(objects_.size()));
    objects_.push_back(catalog_.site(objects_.size()).object);
    counts_.objects.resize(std::max<size_t>(counts_.objects.size(), objects_.back() + size_t{1}));
  }
  for (std::vector<uint64_t>& misses : path_misses_)
    misses.resize(std::max(misses.size(), batch.path_count));
  for (auto next = batch.samples.begin(); next != batch.samples.end();) {
    const uint32_t image = next->image;
    StrideSampler& steps = image_of(image).steps;
    for (; next != batch.samples.end() && next->image == image; ++next) {
      SampledAccess access = *next;
      access.site = wholes_[access.site];
      steps.add(access);
    }
  }

  const bool is_first_shared = config_.caches[0].shared;
  size_t prefetched = 0;  // of the batch's visits
  batch.for_each_step(
      [&](const Epoch& epoch) {
        Image& image = image_of(epoch.image);
        image.rows.grow(objects_.size());
        image.objects.grow(counts_.objects.size());
        const size_t at = epoch.first_visit;
        // Where threads take turns often, an epoch is too short to prefetch for by itself.
        if (epoch.has_traffic && at + epoch.visits > prefetched) {
          const size_t from = std::max(at, prefetched);
          prefetched =
              std::min(at + std::max<size_t>(epoch.visits, kLeastPrefetched), batch.visit_count);
          image.sharing.prefetch(epoch.tid, {&reuses.numbers[from], prefetched - from});
        }
        ZeroedArray<CacheLineCopy>& copies = image.first_caches[is_first_shared ? 0 : epoch.thread];
        copies.grow(highest_of({&outcomes.places[at], epoch.visits}) + size_t{1});
        add_epoch(batch,
                  {image, epoch, batch.visits_of(epoch), &reuses.numbers[at], &reuses.distances[at],
                   &reuses.own_distances[at], &outcomes.misses[at], &outcomes.coherence[at],
                   &outcomes.effects[at], &outcomes.places[at], copies.data()});
      },
      [&](const ImageOrdering& step) {
        image_of(step.image).sharing.segments().follow(step.ordering);
        image_of(step.image).shared_memory.follow(step.ordering);
        image_of(step.image).has_gap |= step.ordering.kind == Ordering::Kind::kGap;
      },
      [&](const ThreadEnd& end) {
        image_of(end.image).sharing.segments().end_thread(end.tid);
        if (!is_first_shared) image_of(end.image).first_caches.erase(end.thread);
      },
      [&](const ImageEnd& end) {
        end_image(end.image, image_of(end.image), stalls.ended_images.at(end.image));
        images_.erase(end.image);
      });
}

void CauseAnalysis::add_epoch(const EpochBatch& batch, const Facts& facts) {
  Image& image = facts.image;
  const Epoch& epoch = facts.epoch;
  const size_t count = facts.visits.count;
  alignas(64) std::array<uint8_t, kMaxEpochVisits> depths{};  // how many levels each visit missed
  uint8_t deepest = 0;
  with_best_isa([&, outcomes = facts.outcomes](auto) {
    for (size_t k = 0; k < padded(count); ++k) depths[k] = outcomes[k] % VisitOutcomes::kTlbMiss;
    std::fill(depths.begin() + count, depths.begin() + padded(count), 0);
    uint8_t most = 0;
    for (size_t k = 0; k < padded(count); ++k) most = std::max(most, depths[k]);
    deepest = most;
  });
  if (!epoch.counted) {
    for_each_above(depths.data(), count, 0, [&](size_t k) { facts.copies[facts.places[k]] = {}; });
    credit_line_use(facts);
    return;
  }
  if (deepest > 0) add_fetches(facts, depths.data());
  for (size_t level = 1; level < deepest; ++level) add_causes(facts, level, depths.data());
  for_each_above(facts.outcomes, count, VisitOutcomes::kTlbMiss - 1,
                 [paths = facts.visits.paths, misses = path_misses_.back().data()](size_t k) {
                   ++misses[paths[k]];
                 });
  add_to_objects(facts);
  for (const auto& [k, object] : batch.further_owners_of(epoch))
    image.objects[object].footprint_lines += image.footprints.add(facts.numbers[k], object) ? 1 : 0;
  if (epoch.has_traffic) {
    image.sharing.add(epoch, batch.traffic_of(epoch), facts.numbers);
    image.shared_memory.add(epoch, batch.traffic_of(epoch));
  }
  image.touches += epoch.touches;
}

// Writes what each visit's cause is if it has missed that level.
inline void CauseAnalysis::find_causes(const Facts& facts, size_t level,
                                       uint8_t* __restrict causes) const {
  const CacheShape& shape = config_.caches[level];
  const uint32_t* const distances = shape.shared ? facts.distances : facts.own_distances;
  const uint8_t* const coherence = facts.coherence;
  const auto lines = static_cast<uint32_t>(shape.size_bytes / config_.cache_line_bytes);
  const size_t count = padded(facts.visits.count);
  std::array<uint16_t, kMaxEpochVisits> own;
  for (size_t k = 0; k < count; ++k) {
    own[k] = static_cast<uint32_t>(distances[k] >= (lines + 1) / 2) +
             static_cast<uint32_t>(distances[k] >= lines) +
             static_cast<uint32_t>(distances[k] == kColdDistance);
  }
  const auto bit = static_cast<uint8_t>(1U << level);
  for (size_t k = 0; k < count; ++k) {
    const auto cause = static_cast<uint8_t>(own[k]);
    causes[k] = (coherence[k] & bit) != 0 ? uint8_t{kCoherence} : cause;
  }
  if (!facts.image.has_gap || level + 1 != config_.caches.size()) return;
  for (size_t k = 0; k < facts.visits.count; ++k) {
    if ((facts.effects[k] & VisitOutcomes::kDistanceMisleads) != 0) causes[k] = kCold;
  }
}

// For the misses of the first level.
void CauseAnalysis::add_fetches(const Facts& facts, const uint8_t* depths) {
  Image& image = facts.image;
  std::array<uint8_t, kMaxEpochVisits> missed;
  size_t misses = 0;
  with_best_isa([&, depths, count = facts.visits.count, sites = facts.visits.sites,
                 paths = facts.visits.paths, copies = facts.copies, places = facts.places,
                 rows = image.rows.data(), by_path = path_misses_[0].data()](auto) {
    std::array<uint8_t, kMaxEpochVisits> causes;
    find_causes(facts, 0, causes.data());
    Causes* by_row = image.causes[0].data();
    uint8_t* next = missed.data();
    for_each_above(depths, count, 0, [&](size_t k) {
      size_t row = rows[sites[k]];
      if (row == 0) [[unlikely]] {
        row = image.add_row(sites[k]);
        by_row = image.causes[0].data();
      }
      const size_t cause = causes[k];
      const size_t path = paths[k];
      copies[places[k]] = {0, static_cast<uint32_t>(row), 0};
      ++by_row[row][cause];
      ++by_path[path];
      *next++ = k;
    });
    misses = next - missed.data();
  });
  image.heat.add(facts.visits, {missed.data(), misses}, image.touches, objects_.data());
}

void CauseAnalysis::add_causes(const Facts& facts, size_t level, const uint8_t* depths) {
  with_best_isa([&, depths, level, sites = facts.visits.sites, paths = facts.visits.paths,
                 rows = facts.image.rows.data(), by_row = facts.image.causes[level].data(),
                 by_path = path_misses_[level].data()](auto) {
    std::array<uint8_t, kMaxEpochVisits> causes;
    find_causes(facts, level, causes.data());
    for_each_above(depths, facts.visits.count, static_cast<int8_t>(level), [&](size_t k) {
      ++by_row[rows[sites[k]]][causes[k]];
      ++by_path[paths[k]];
    });
  });
}

void CauseAnalysis::credit_line_use(const Facts& facts) {
  for (size_t k = 0; k < facts.visits.count; ++k)
    facts.copies[facts.places[k]].use(facts.visits.parts[k], facts.image.used_parts.data());
}

// Updates the objects' footprints and miss curves. The same loop credits the use of lines, since
// each of its counts may have to wait for the one before.
void CauseAnalysis::add_to_objects(const Facts& facts) {
  Image& image = facts.image;
  ObjectCounts* const objects = image.objects.data();
  const size_t count = facts.visits.count;
  if (count == 0) return;
  alignas(64) std::array<uint8_t, kMaxEpochVisits> may_be_new{};
  with_best_isa([&may_be_new, &facts, objects, count, by_site = objects_.data(),
                 first_owners =
                     image.footprints.first_owners(highest_of({facts.numbers, count}))](auto) {
    std::array<uint32_t, kMaxEpochVisits> owners;
    std::array<uint32_t, kMaxEpochVisits> firsts;
    const SiteId* const sites = facts.visits.sites;
    const uint32_t* const numbers = facts.numbers;
    const uint32_t* const distances = facts.distances;
#pragma GCC unroll 4
    for (size_t k = 0; k < count; ++k) {
      owners[k] = by_site[sites[k]];
      firsts[k] = first_owners[numbers[k]];
    }
    std::array<uint32_t, kMaxEpochVisits> bins;  // in bytes, from the first object's
    std::array<uint16_t, kMaxEpochVisits> differ;
    for (size_t k = 0; k < padded(count); ++k) {
      const uint32_t distance = distances[k];
      const uint32_t bin = far_quarter_octave(distance) / 4 + 1 - ObjectCounts::kLeastCurveBits +
                           static_cast<uint32_t>(distance == kColdDistance);
      const uint32_t is_far = distance >> ObjectCounts::kLeastCurveBits != 0 ? 1 : 0;
      bins[k] = owners[k] * uint32_t{sizeof *objects} + bin * is_far * uint32_t{sizeof(uint64_t)};
      differ[k] = firsts[k] != owners[k] + 1 ? 1 : 0;
    }
    for (size_t k = 0; k < padded(count); ++k) may_be_new[k] = differ[k];
    char* const reuses = reinterpret_cast<char*>(objects->reuses.data());
    CacheLineCopy* const copies = facts.copies;
    uint64_t* const credits = facts.image.used_parts.data();
    const uint32_t* const places = facts.places;
    const uint64_t* const parts = facts.visits.parts;
    for (size_t k = 0; k < count; ++k) {
      const size_t bin = bins[k];
      copies[places[k]].use(parts[k], credits);
      ++*reinterpret_cast<uint64_t*>(reuses + bin);
    }
  });
  for_each_above(may_be_new.data(), count, 0, [&](size_t k) {
    const ObjectId owner = objects_[facts.visits.sites[k]];
    if (std::exchange(facts.copies[facts.places[k]].owner, owner + 1) != owner + 1 &&
        image.footprints.add(facts.numbers[k], owner))
      ++objects[owner].footprint_lines;
  });
}

std::array<std::pair<Metric, uint64_t>, 5> CauseAnalysis::metrics_of(const Causes& causes,
                                                                     bool has_gap) {
  return {{{Metric("cold_misses"), has_gap ? 0 : causes[kCold]},
           {Metric("unclassified_misses"), has_gap ? causes[kCold] : 0},
           {Metric("conflict_misses"), causes[kSharpConflict] + causes[kMildConflict]},
           {Metric("sharp_conflict_misses"), causes[kSharpConflict]},
           {Metric("coherence_misses"), causes[kCoherence]}}};
}

// Adds an image's per-site counts to the totals, and returns the sites that have missed.
std::vector<SiteCounts> CauseAnalysis::add_up_sites(const Image& image,
                                                    std::span<const SiteStall> stalls) {
  const StepsBySite steps = image.steps.finish(catalog_);
  counts_.steps.reserve(steps.size());
  for (const auto& [site, sample] : steps)
    counts_.steps[site] = std::max(counts_.steps[site], sample);

  std::vector<SiteCounts> sites;
  sites.reserve(image.sites.size() + stalls.size());
  const auto steps_of = [&](SiteId site) {
    const auto found = steps.find(wholes_[site]);
    return found != steps.end() ? found->second : Steps{};
  };
  for (size_t row = 1; row < image.sites.size(); ++row) {
    const SiteId site = image.sites[row];
    CountRow& counts =
        sites.emplace_back(SiteCounts{site, CountRow(config_.caches.size()), steps_of(site)})
            .counts;
    counts.merge("used_parts", 0, image.used_parts[row]);
    for (size_t level = 0; level < config_.caches.size(); ++level) {
      for (const auto& [metric, misses] : metrics_of(image.causes[level][row], image.has_gap))
        counts.merge(metric, level, misses);
    }
    sites_.merge(site, counts);
    for (size_t level = 0; level < config_.caches.size(); ++level) {
      const Causes& causes = image.causes[level][row];
      counts.merge("misses", level, std::accumulate(causes.begin(), causes.end(), uint64_t{0}));
    }
  }
  for (const SiteStall& stall : stalls) {
    // A site that has missed only in the TLB has no row.
    const size_t row = stall.site < image.rows.size() ? image.rows[stall.site] : 0;
    // One that has missed only in warm-ups has no counts at all, and must not stand for others.
    if (row == 0 && image.has_gap && stall.counts.at("stall_ns") == 0) continue;
    if (row == 0)
      sites.push_back({stall.site, CountRow(config_.caches.size()), steps_of(stall.site)});
    (row == 0 ? sites.back() : sites[row - 1]).counts.merge(stall.counts);
  }
  return sites;
}

void CauseAnalysis::end_image(uint32_t number, Image& image, std::span<const SiteStall> stalls) {
  for (ObjectId object = 0; object < image.objects.size(); ++object) {
    if (image.objects[object].footprint_lines > 0)
      counts_.objects[object].add(image.objects[object]);
  }

  ProcessCounts process{number};
  keep_busy_sites(add_up_sites(image, stalls), catalog_, process);
  for (const SiteCounts& site : process.sites)
    process.objects[objects_[site.site]] = image.objects[objects_[site.site]];
  process.contentions = image.sharing.finish();
  process.shared_memory = image.shared_memory.finish();
  if (!process.sites.empty() || !process.contentions.empty() ||
      !process.shared_memory.lines.empty())
    counts_.processes.push_back(std::move(process));

  if (image.touches == 0 ||
      std::pair(image.touches, counts_.heat_image) < std::pair(counts_.heat_touches, number))
    return;
  image.heat.reach(image.touches - 1);
  counts_.heat = std::move(image.heat);
  counts_.heat_image = number;
  counts_.heat_touches = image.touches;
}

CauseCounts CauseAnalysis::put_counts(CountTable& sites, CountTable& paths) {
  const size_t levels = config_.caches.size();
  for (size_t level = 0; level < levels; ++level) {
    // Every row has these metrics, even if nothing has missed.
    for (const auto& [metric, none] : metrics_of({}, false)) sites_.set(metric, level, {});
    paths.set("misses", level, std::move(path_misses_[level]));
  }
  paths.set("tlb_misses", 0, std::move(path_misses_[levels]));
  sites_.set("used_parts", 0, {});
  sites.take_metrics(std::move(sites_));
  return std::move(counts_);
}

}  // namespace footfall
