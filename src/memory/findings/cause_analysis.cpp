#include "memory/findings/cause_analysis.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"
#include "memory/core/reuse_histogram.h"
#include "memory/findings/object_footprints.h"
#include "memory/findings/sharing.h"

namespace footfall {

namespace {

// The state of an entry of a first-level cache.
struct CacheLineCopy {
  uint64_t used_parts;
  uint32_t fetcher;  // the row of the site that missed, or 0 if that was not counted
  uint32_t owner;    // 1 + an object whose footprint is known to include the cache line
};

}  // namespace

struct CauseAnalysis::Image {
  Image(uint32_t cache_line_bytes, size_t levels)
      : causes(levels, std::vector<Causes>(1)), steps(cache_line_bytes) {}

  [[gnu::noinline]] void add_row(SiteId site) {
    rows[site] = sites.size();
    sites.push_back(site);
    used_parts.push_back(0);
    for (std::vector<Causes>& level : causes) level.emplace_back();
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
};

// An epoch's visits, and what the earlier stages have found out about them.
struct CauseAnalysis::Visits {
  Image& image;
  const Epoch& epoch;
  std::span<const Visit> all;
  const uint32_t* numbers;
  const uint32_t* distances;
  const uint32_t* own_distances;
  const uint8_t* outcomes;
  const uint8_t* coherence;
  const uint32_t* places;
  CacheLineCopy* copies;
};

CauseAnalysis::CauseAnalysis(const MemoryConfig& config, const Catalog& catalog)
    : config_(config),
      catalog_(catalog),
      site_causes_(config.caches.size()),
      path_misses_(config.caches.size() + 1) {}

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
  batch.for_each_step(
      [&](const Epoch& epoch) {
        Image& image = image_of(epoch.image);
        image.rows.grow(objects_.size());
        image.objects.grow(counts_.objects.size());
        const size_t at = epoch.first_visit;
        ZeroedArray<CacheLineCopy>& copies = image.first_caches[is_first_shared ? 0 : epoch.thread];
        copies.grow(highest_of({&outcomes.places[at], epoch.visits}) + size_t{1});
        add_epoch(batch, {image, epoch, batch.visits_of(epoch), &reuses.numbers[at],
                          &reuses.distances[at], &reuses.own_distances[at], &outcomes.misses[at],
                          &outcomes.coherence[at], &outcomes.places[at], copies.data()});
      },
      [&](const ImageOrdering& step) {
        image_of(step.image).sharing.segments().follow(step.ordering);
        image_of(step.image).shared_memory.follow(step.ordering);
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

void CauseAnalysis::add_epoch(const EpochBatch& batch, const Visits& visits) {
  Image& image = visits.image;
  const Epoch& epoch = visits.epoch;
  const size_t count = visits.all.size();
  std::array<uint8_t, kMaxEpochVisits> depths{};  // how many levels each visit missed
  uint8_t deepest = 0;
  with_best_isa([&, outcomes = visits.outcomes](auto) {
    uint8_t most = 0;
    for (size_t k = 0; k < count; ++k)
      most = std::max(most, depths[k] = outcomes[k] % VisitOutcomes::kTlbMiss);
    deepest = most;
  });
  if (!epoch.counted) {
    for_each_above(depths.data(), count, 0,
                   [&](size_t k) { visits.copies[visits.places[k]] = {}; });
    credit_line_use(visits);
    return;
  }
  if (deepest > 0) add_fetches(visits, depths.data());
  for (size_t level = 0; level < deepest; ++level) add_causes(visits, level, depths.data());
  for_each_above(
      visits.outcomes, count, VisitOutcomes::kTlbMiss - 1,
      [&, misses = path_misses_.back().data()](size_t k) { ++misses[visits.all[k].path]; });
  credit_line_use(visits);
  add_to_objects(visits);
  for (const auto& [k, object] : batch.further_owners_of(epoch))
    image.objects[object].footprint_lines +=
        image.footprints.add(visits.numbers[k], object) ? 1 : 0;
  if (epoch.has_traffic) {
    image.sharing.add(epoch, &batch.traffic[epoch.first_visit], visits.numbers);
    image.shared_memory.add(epoch, &batch.traffic[epoch.first_visit]);
  }
  image.touches += epoch.touches;
}

// For the misses of the first level.
void CauseAnalysis::add_fetches(const Visits& visits, const uint8_t* depths) {
  Image& image = visits.image;
  std::array<HeatGrid::Touch, kMaxEpochVisits> touches;
  HeatGrid::Touch* end = touches.data();
  with_best_isa([&, all = visits.all, copies = visits.copies, places = visits.places,
                 rows = image.rows.data()](auto) {
    HeatGrid::Touch* next = end;
    for_each_above(depths, all.size(), 0, [&](size_t k) {
      const Visit& visit = all[k];
      if (rows[visit.site] == 0) [[unlikely]] {
        image.add_row(visit.site);
      }
      copies[places[k]] = {0, rows[visit.site], 0};
      *next++ = {visit.line, visit.site, visit.first};
    });
    end = next;
  });
  image.heat.add({touches.data(), end}, image.touches, objects_.data());
}

void CauseAnalysis::add_causes(const Visits& visits, size_t level, const uint8_t* depths) {
  const CacheShape& shape = config_.caches[level];
  with_best_isa([all = visits.all, depths, level = static_cast<int8_t>(level),
                 coherence = visits.coherence,
                 distances = shape.shared ? visits.distances : visits.own_distances,
                 lines = static_cast<uint32_t>(shape.size_bytes / config_.cache_line_bytes),
                 rows = visits.image.rows.data(), by_row = visits.image.causes[level].data(),
                 by_path = path_misses_[level].data()](auto) {
    std::array<uint32_t, kMaxEpochVisits> causes;
    for (size_t k = 0; k < all.size(); ++k) {
      const uint32_t distance = distances[k];
      const uint32_t own = static_cast<uint32_t>(distance >= (lines + 1) / 2) +
                           static_cast<uint32_t>(distance >= lines) +
                           static_cast<uint32_t>(distance == kColdDistance);
      causes[k] = (uint32_t{coherence[k]} >> level & 1) != 0 ? uint32_t{kCoherence} : own;
    }
    for_each_above(depths, all.size(), level, [&](size_t k) {
      ++by_row[rows[all[k].site]][causes[k]];
      ++by_path[all[k].path];
    });
  });
}

// Each part of a cache line is credited, at its first use, to the site that fetched the copy.
void CauseAnalysis::credit_line_use(const Visits& visits) {
  with_best_isa([all = visits.all, copies = visits.copies, places = visits.places,
                 credits = visits.image.used_parts.data()](auto) {
    for_each_loaded(places, all.size(), [&](size_t k, size_t place) {
      CacheLineCopy& copy = copies[place];
      const uint64_t parts = all[k].parts;
      const uint64_t known = std::exchange(copy.used_parts, copy.used_parts | parts);
      credits[copy.fetcher] += std::popcount(parts & ~known);
    });
  });
}

// Updates the objects' footprints and miss curves.
void CauseAnalysis::add_to_objects(const Visits& visits) {
  Image& image = visits.image;
  ObjectCounts* const objects = image.objects.data();
  const size_t count = visits.all.size();
  std::array<ObjectId, kMaxEpochVisits> owners;
  std::array<uint8_t, kMaxEpochVisits> may_be_new{};
  with_best_isa(
      [&, all = visits.all.data(), numbers = visits.numbers, distances = visits.distances,
       by_site = objects_.data(),
       first_owners = image.footprints.first_owners(highest_of({visits.numbers, count}))](auto) {
        std::array<uint32_t, kMaxEpochVisits> bins;
        for (size_t k = 0; k < count; ++k) {
          const uint32_t distance = distances[k];
          const uint32_t octave =
              far_quarter_octave(distance) / 4 + static_cast<uint32_t>(distance == kColdDistance);
          bins[k] = distance >> ObjectCounts::kLeastCurveBits != 0
                        ? octave + 1 - ObjectCounts::kLeastCurveBits
                        : 0;
        }
        std::array<uint32_t, kMaxEpochVisits> firsts;
        for (size_t k = 0; k < count; ++k) {
          const ObjectId owner = owners[k] = by_site[all[k].site];
          firsts[k] = first_owners[numbers[k]];
          ++objects[owner].reuses[bins[k]];
        }
        for (size_t k = 0; k < count; ++k) may_be_new[k] = firsts[k] != owners[k] + 1 ? 1 : 0;
      });
  for_each_above(may_be_new.data(), count, 0, [&](size_t k) {
    const ObjectId owner = owners[k];
    if (std::exchange(visits.copies[visits.places[k]].owner, owner + 1) != owner + 1 &&
        image.footprints.add(visits.numbers[k], owner))
      ++objects[owner].footprint_lines;
  });
}

std::array<std::pair<Metric, uint64_t>, 4> CauseAnalysis::metrics_of(const Causes& causes) {
  return {{{Metric("cold_misses"), causes[kCold]},
           {Metric("conflict_misses"), causes[kSharpConflict] + causes[kMildConflict]},
           {Metric("sharp_conflict_misses"), causes[kSharpConflict]},
           {Metric("coherence_misses"), causes[kCoherence]}}};
}

// Adds an image's per-site counts to the totals, and returns the sites that have missed.
std::vector<SiteCounts> CauseAnalysis::add_up_sites(const Image& image,
                                                    std::span<const SiteStall> stalls) {
  std::map<SiteId, Steps> steps = image.steps.finish(catalog_);
  counts_.steps.resize(objects_.size());
  for (const auto& [site, sample] : steps)
    counts_.steps[site] = std::max(counts_.steps[site], sample);

  for (std::vector<Causes>& level : site_causes_) level.resize(objects_.size());
  used_parts_.resize(objects_.size());
  std::vector<SiteCounts> sites;
  for (size_t row = 1; row < image.sites.size(); ++row) {
    const SiteId site = image.sites[row];
    used_parts_[site] += image.used_parts[row];
    CountRow& counts =
        sites.emplace_back(SiteCounts{site, CountRow(config_.caches.size()), steps[wholes_[site]]})
            .counts;
    counts.merge("used_parts", 0, image.used_parts[row]);
    for (size_t level = 0; level < config_.caches.size(); ++level) {
      const Causes& causes = image.causes[level][row];
      for (size_t cause = 0; cause < kCauseCount; ++cause) {
        site_causes_[level][site][cause] += causes[cause];
        counts.merge("misses", level, causes[cause]);
      }
      for (const auto& [metric, misses] : metrics_of(causes)) counts.merge(metric, level, misses);
    }
  }
  for (const SiteStall& stall : stalls) {
    // A site that has missed only in the TLB has no row.
    const size_t row = stall.site < image.rows.size() ? image.rows[stall.site] : 0;
    if (row == 0)
      sites.push_back({stall.site, CountRow(config_.caches.size()), steps[wholes_[stall.site]]});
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
    const auto metrics = metrics_of({});
    for (size_t i = 0; i < metrics.size(); ++i) {
      std::vector<uint64_t> column(site_causes_[level].size());
      std::ranges::transform(site_causes_[level], column.begin(),
                             [i](const Causes& causes) { return metrics_of(causes)[i].second; });
      sites.set(metrics[i].first, level, std::move(column));
    }
    paths.set("misses", level, std::move(path_misses_[level]));
  }
  paths.set("tlb_misses", 0, std::move(path_misses_[levels]));
  counts_.steps.resize(wholes_.size());
  for (SiteId site = 0; site < wholes_.size(); ++site)
    counts_.steps[site] = counts_.steps[wholes_[site]];
  sites.set("used_parts", 0, std::move(used_parts_));
  return std::move(counts_);
}

}  // namespace footfall
