#include "memory/findings/cause_analysis.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"
#include "memory/core/reuse_stack.h"
#include "memory/objects/object_map.h"

namespace footfall {

namespace {

using LaneVector = Vector<int64_t, 32>;

LaneVector& as_vector(std::array<uint64_t, 4>& lanes) {
  return *reinterpret_cast<LaneVector*>(lanes.data());
}

}  // namespace

void CauseAnalysis::Causes::add(const Causes& more) {
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] += more.all[i];
    cold[i] += more.cold[i];
    conflict[i] += more.conflict[i];
    sharp_conflict[i] += more.sharp_conflict[i];
  }
}

struct CauseAnalysis::Image {
  Image(uint32_t cache_line_bytes, size_t level_groups)
      : groups(level_groups), causes(groups), steps(cache_line_bytes) {}

  [[gnu::noinline]] uint32_t add_row(SiteId site) {
    sites.push_back(site);
    used_parts.push_back(0);
    causes.resize(sites.size() * groups);
    return rows[site] = sites.size() - 1;
  }

  // A site gets a row in these lists at its first miss. Row 0 absorbs uncounted fetches.
  size_t groups;
  ZeroedArray<uint32_t> rows;  // by site
  std::vector<SiteId> sites{0};
  std::vector<uint64_t> used_parts{0};
  std::vector<Causes> causes;  // one for each group of levels

  ZeroedArray<ObjectCounts> objects;
  std::map<uint32_t, std::unique_ptr<CacheLineCopies>> first_caches;  // by thread; 0 if shared
  StrideSampler steps;
  WriterLog writers;
  HeatGrid heat;
  FlatMap<uint64_t, 60> object_lines;  // bitmaps of 32 cache lines, keyed by range and object
  uint64_t touches = 0;                // counted touches only
};

struct CauseAnalysis::Run {
  Image& image;
  const TouchParcel::Piece& piece;
  TouchRun touches;
  RunLinks links;
  RunDetails details;
  RunReuses reuses;
};

// Constants for four levels, one in each vector lane. A true lane has all its bits set.
struct CauseAnalysis::Group {
  Lanes lines{};
  Lanes is_private{};
  std::array<Lanes, 2 * RunDetails::kTlbMiss> is_missed{};  // by outcome
};

CauseAnalysis::CauseAnalysis(const MemoryConfig& config, const Catalog& catalog)
    : config_(config), catalog_(catalog), groups_(config.caches.size() / 4 + 1) {
  const size_t levels = config.caches.size();
  for (size_t level = 0; level <= levels; ++level) {
    Group& group = groups_[level / 4];
    for (size_t outcome = 0; outcome < group.is_missed.size(); ++outcome) {
      const bool is_missed =
          level < levels ? level < outcome % RunDetails::kTlbMiss : outcome >= RunDetails::kTlbMiss;
      group.is_missed[outcome][level % 4] = is_missed ? UINT64_MAX : 0;
    }
    if (level == levels) break;
    group.lines[level % 4] = config.caches[level].size_bytes / config.cache_line_bytes;
    group.is_private[level % 4] = config.caches[level].shared ? 0 : UINT64_MAX;
  }
  owners_[0] = kMaxObjects;
}

CauseAnalysis::~CauseAnalysis() = default;

void CauseAnalysis::fold(TouchParcel& parcel) {
  while (objects_.size() < parcel.site_count) {
    objects_.push_back(catalog_.site(objects_.size()).object);
    counts_.objects.resize(std::max<size_t>(counts_.objects.size(), objects_.back() + size_t{1}));
  }
  site_causes_.resize(objects_.size() * groups_.size());
  used_parts_.resize(objects_.size());

  for (const TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind == TouchParcel::Kind::kMark) continue;
    std::unique_ptr<Image>& image = images_[piece.image];
    if (!image) image = std::make_unique<Image>(config_.cache_line_bytes, groups_.size());
    if (piece.kind == TouchParcel::Kind::kRun) {
      image->rows.grow(objects_.size());
      image->objects.grow(counts_.objects.size());
      add_run({*image, piece, parcel.run(piece), parcel.links(piece), parcel.details(piece),
               parcel.reuses(piece)});
    } else if (piece.kind == TouchParcel::Kind::kEndImage) {
      end_image(piece.image, *image);
      images_.erase(piece.image);
    } else if (!config_.caches[0].shared) {
      image->first_caches.erase(piece.thread);
    }
  }
}

void CauseAnalysis::add_run(const Run& run) {
  Image& image = run.image;
  const CacheShape& first = config_.caches[0];
  std::unique_ptr<CacheLineCopies>& copies =
      image.first_caches[first.shared ? 0 : run.piece.thread];
  if (!copies) {
    copies = run.reuses.own_distances == nullptr || first.shared
                 ? CacheLineCopies::dense()
                 : CacheLineCopies::sparse(config_.sets_of(first), first.ways);
  }
  with_best_isa([&](auto) {
    list_misses(run);
    copies->find(run.touches, run.links, run.reuses.numbers, misses_, copies_.data());
    follow_cache_lines(run);
    credit_line_use(run);
    if (!run.piece.counted) return;
    for (size_t group = 0; group < groups_.size(); ++group) add_causes(run, group);
    add_to_objects(run);
  });
  if (!run.piece.counted) return;
  if (run.piece.segment != 0)
    image.writers.add(run.touches, run.links, run.details, run.reuses.numbers, run.piece.segment);
  image.heat.add(run.touches.lines.data(), &owners_[1], misses_, image.touches);
  image.steps.add(run.touches, run.details, image.touches);
  image.touches += run.touches.lines.size();
}

inline void CauseAnalysis::list_misses(const Run& run) {
  const uint8_t* const outcomes = run.details.outcomes;
  size_t events = 0;
  for_each_above(outcomes, run.touches.lines.size(), 0,
                 [&](size_t i) { event_buffer_[events++] = i; });
  events_ = {event_buffer_.data(), events};
  size_t misses = 0;
  const SiteId* const sites = run.touches.sites.data();
  const uint32_t* const rows = run.image.rows.data();
  for_each_loaded(events_.data(), events, [&](size_t, size_t i) {
    uint32_t row = rows[sites[i]];
    if (row == 0) [[unlikely]] {
      row = run.image.add_row(sites[i]);
    }
    rows_[i] = row;
    miss_buffer_[misses] = i;
    misses += outcomes[i] != RunDetails::kTlbMiss ? 1 : 0;
  });
  misses_ = {miss_buffer_.data(), misses};
}

inline void CauseAnalysis::add_causes(const Run& run, size_t group) {
  const size_t groups = groups_.size();
  const PathId* const paths = run.details.paths;
  PathId highest = 0;
  for (size_t i = 0; i < run.touches.lines.size(); ++i) highest = std::max(highest, paths[i]);
  if (const size_t needed = (highest + size_t{1}) * groups; needed > path_misses_.size()) {
    path_misses_.resize(2 * needed);
  }

  Group& levels = groups_[group];
  const LaneVector lines = as_vector(levels.lines);
  const LaneVector is_private = as_vector(levels.is_private);
  const uint32_t* const shared = run.reuses.distances;
  const uint32_t* const own = run.reuses.own_distances;
  const uint8_t* const outcomes = run.details.outcomes;
  Causes* const all_causes = &run.image.causes[group];
  Lanes* const path_misses = &path_misses_[group];
  for (const uint16_t i : events_) {
    const LaneVector is_missed = as_vector(levels.is_missed[outcomes[i]]);
    LaneVector distance = LaneVector{} + int64_t{shared[i]};
    if (own != nullptr) distance = is_private != 0 ? LaneVector{} + int64_t{own[i]} : distance;
    Causes& causes = all_causes[rows_[i] * groups];
    as_vector(causes.all) -= is_missed;
    as_vector(causes.cold) -= is_missed & (distance == int64_t{kColdDistance});
    as_vector(causes.conflict) -= is_missed & (distance < lines);
    as_vector(causes.sharp_conflict) -= is_missed & (distance + distance < lines);
    as_vector(path_misses[paths[i] * groups]) -= is_missed;
  }
}

// A cache line stays cached from a miss until some time before its next miss, and every touch in
// between hits that copy. So the misses alone delimit the copies, and evictions are not needed.
inline void CauseAnalysis::follow_cache_lines(const Run& run) {
  std::ranges::copy(run.links.previous, earlier_.begin());
  for (const uint16_t miss : misses_) earlier_[miss] = 0;
  const size_t count = run.touches.lines.size();
  const RunDetails details = run.details;
  const SiteId* const sites = run.touches.sites.data();
  const ObjectId* const objects = objects_.data();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    const size_t before = earlier_[i];
    const ObjectId owner = objects[sites[i]];
    used_[i + 1] = used_[before] | details.parts(i);
    is_new_owner_[i] = owners_[before] != owner ? 1 : 0;
    owners_[i + 1] = owner;
  }
}

// Each part of a cache line is credited, at its first use, to the site that fetched the copy.
inline void CauseAnalysis::credit_line_use(const Run& run) {
  const RunLinks& links = run.links;
  const auto credit = [credits = run.image.used_parts.data()](CacheLineCopy& copy, uint64_t used) {
    credits[copy.fetcher] += std::popcount(used & ~copy.used_parts);
    copy.used_parts |= used;
  };
  // A repeated miss takes its copy from the cache line's previous miss or first touch in the run.
  size_t repeats = 0;
  Column<uint16_t> repeat_buffer;
  for_each_loaded(misses_.data(), misses_.size(), [&](size_t, size_t i) {
    repeat_buffer[repeats] = i;
    repeats += links.previous[i] != 0 ? 1 : 0;
  });
  for (const uint16_t i : std::span(repeat_buffer.data(), repeats)) {
    size_t start = links.previous[i] - 1;
    while (earlier_[start] != 0) start = earlier_[start] - 1;
    copies_[i] = copies_[start];
  }
  const uint32_t counted = run.piece.counted ? UINT32_MAX : 0;
  for (const uint16_t i : misses_) {
    CacheLineCopy& copy = *copies_[i];
    credit(copy, used_[links.previous[i]]);
    copy.used_parts = 0;
    copy.fetcher = rows_[i] & counted;
  }
  for (size_t k = 0; k < links.firsts.size(); ++k)
    credit(*copies_[links.firsts[k]], used_[links.lasts[k] + 1]);
}

// Updates the objects' footprints and miss curves.
inline void CauseAnalysis::add_to_objects(const Run& run) {
  const size_t count = run.touches.lines.size();
  const uint32_t* const distances = run.reuses.distances;
  Column<uint8_t> is_far;
  std::fill_n(&is_far[count / 64 * 64], 64, 0);
  for (size_t i = 0; i < count; ++i)
    is_far[i] = distances[i] >> ObjectCounts::kLeastCurveBits != 0 ? 1 : 0;
  for_each_above(is_far.data(), count, 0, [&, all = run.image.objects.data()](size_t i) {
    const size_t octave =
        std::bit_width(distances[i] + uint64_t{distances[i] == kColdDistance}) - 1;
    ++all[owners_[i + 1]].reuses[octave - ObjectCounts::kLeastCurveBits];
  });

  for (const uint16_t i : misses_)
    is_new_owner_[i] = owners_[run.links.previous[i]] != owners_[i + 1] ? 1 : 0;
  for (const uint16_t i : run.links.firsts) {
    is_new_owner_[i] =
        std::exchange(copies_[i]->owner, owners_[i + 1] + 1) != owners_[i + 1] + 1 ? 1 : 0;
  }
  FlatMap<uint64_t, 60>& lines = run.image.object_lines;
  lines.reserve_more(count);
  for_each_above(is_new_owner_.data(), count, 0, [&](size_t i) {
    const uint64_t line = run.touches.lines[i];
    lines.slot(line / 32 * kMaxObjects + owners_[i + 1]).value |= 1U << line % 32;
  });
}

// Adds an image's per-site counts to the totals, and returns the sites that have missed.
std::vector<SiteCounts> CauseAnalysis::add_up_sites(const Image& image) {
  std::map<SiteId, Steps> steps = image.steps.finish(catalog_);
  counts_.steps.resize(objects_.size());
  for (const auto& [site, sample] : steps)
    counts_.steps[site] = std::max(counts_.steps[site], sample);

  std::vector<SiteCounts> sites;
  for (size_t row = 1; row < image.sites.size(); ++row) {
    const SiteId site = image.sites[row];
    const Causes* const causes = &image.causes[row * image.groups];
    for (size_t group = 0; group < image.groups; ++group)
      site_causes_[site * image.groups + group].add(causes[group]);
    used_parts_[site] += image.used_parts[row];
    if (causes->all[0] == 0) continue;
    CountRow& counts =
        sites.emplace_back(SiteCounts{site, CountRow(config_.caches.size()), steps[site]}).counts;
    counts.merge("used_parts", 0, image.used_parts[row]);
    for (size_t i = 0; i < config_.caches.size(); ++i) {
      counts.merge("misses", i, causes[i / 4].all[i % 4]);
      for (const auto& [metric, lanes] : Causes::kColumns)
        counts.merge(metric, i, (causes[i / 4].*lanes)[i % 4]);
    }
  }
  return sites;
}

void CauseAnalysis::end_image(uint32_t number, Image& image) {
  std::vector<ObjectId> touched;
  for (const auto& slot : image.object_lines.slots()) {
    if (slot.value == 0) continue;
    uint64_t& lines = image.objects[slot.key % kMaxObjects].footprint_lines;
    if (lines == 0) touched.push_back(slot.key % kMaxObjects);
    lines += std::popcount(slot.value);
  }
  for (const ObjectId object : touched) counts_.objects[object].add(image.objects[object]);

  ProcessCounts process{number};
  keep_busy_sites(add_up_sites(image), catalog_, process);
  for (const SiteCounts& site : process.sites)
    process.objects[objects_[site.site]] = image.objects[objects_[site.site]];
  image.writers.collect(process.shared_cache_lines, process.shared_addresses);
  if (!process.sites.empty() || !process.shared_cache_lines.empty())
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
  const auto column_of = [&](const auto& rows, size_t level, auto lanes_of) {
    std::vector<uint64_t> column(rows.size() / groups_.size());
    for (size_t row = 0; row < column.size(); ++row)
      column[row] = std::invoke(lanes_of, rows[row * groups_.size() + level / 4])[level % 4];
    return column;
  };
  for (size_t level = 0; level < levels; ++level) {
    for (const auto& [metric, lanes] : Causes::kColumns)
      sites.set(metric, level, column_of(site_causes_, level, lanes));
    paths.set("misses", level, column_of(path_misses_, level, std::identity()));
  }
  paths.set("tlb_misses", 0, column_of(path_misses_, levels, std::identity()));
  sites.set("used_parts", 0, std::move(used_parts_));
  return std::move(counts_);
}

}  // namespace footfall
