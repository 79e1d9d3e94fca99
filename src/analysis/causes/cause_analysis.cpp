#include "analysis/causes/cause_analysis.h"

#include <algorithm>

#include "analysis/context/object_map.h"
#include "analysis/memory/reuse_stack.h"
#include "base/isa.h"

namespace footfall {

namespace {

constexpr uint64_t kSampleEvery = 127;  // touches; a prime keeps step with no loop
constexpr uint32_t kSharedCache = UINT32_MAX;

}  // namespace

struct CauseAnalysis::Image {
  explicit Image(size_t levels) : cells(levels) {}

  Cells cells;
  std::map<uint32_t, LineUse> first_caches;  // by thread, or kSharedCache
  WriterLog writers;
  HeatGrid heat;
  FlatMap<uint64_t, 60> object_lines;  // by 32 lines and an object: a bit for each
  uint64_t touches = 0;                // counted
};

struct CauseAnalysis::Run {
  Image& image;
  const TouchParcel::Piece& piece;
  TouchRun touches;
  RunLinks links;
  RunDetails details;
};

CauseAnalysis::CauseAnalysis(const MemoryConfig& config)
    : config_(config), counts_(config.caches.size()) {
  for (const CacheShape& cache : config.caches)
    level_lines_.push_back(cache.size_bytes / config.line_bytes);
}

CauseAnalysis::~CauseAnalysis() = default;

void CauseAnalysis::fold(TouchParcel& parcel) {
  for (const TouchParcel::Piece& piece : parcel.pieces) {
    std::unique_ptr<Image>& image = images_[piece.image];
    if (!image) image = std::make_unique<Image>(config_.caches.size());
    if (piece.kind == TouchParcel::Kind::kRun) {
      add_run({*image, piece, parcel.run(piece), parcel.links(piece), parcel.details(piece)});
    } else if (piece.kind == TouchParcel::Kind::kEndThread) {
      image->first_caches.erase(piece.thread);
    } else {
      end_image(piece.image, *image);
      images_.erase(piece.image);
    }
  }
}

void CauseAnalysis::add_run(const Run& run) {
  Image& image = run.image;
  const size_t count = run.touches.lines.size();
  image.cells.count(run.touches, run.details, run.piece.counted, steps_.data());
  with_best_isa([count, parts = parts_.data() + 1, lows = run.details.lows,
                 extents = run.details.extents, line_end = config_.line_bytes - 1,
                 shift = part_shift(config_.line_bytes)](auto) {
    for (size_t i = 0; i < count; ++i) {
      parts[i] = ((uint64_t{2} << uint64_t{extents[i]}) - 1)
                 << uint64_t{(lows[i] & line_end) >> shift};
    }
  });
  fetches_.clear();
  with_best_isa([&](auto) {
    for_each_above(run.details.outcomes, count, 0, [&](size_t i) { add_miss(run, i); });
  });

  if (run.piece.counted) {
    if (run.piece.stint != 0)
      image.writers.add(run.touches, run.links, run.details, run.piece.stint, parts_.data());
    add_objects(run);
    for (size_t i = kSampleEvery - 1 - image.touches % kSampleEvery; i < count; i += kSampleEvery) {
      const uint32_t cell = image.cells.index_of(run.touches.sites[i], run.details.objects[i]);
      image.cells[cell].sampled.add(steps_[i], config_.line_bytes);
    }
    image.touches += count;
  }
  const CacheShape& first = config_.caches[0];
  image.first_caches
      .try_emplace(first.shared ? kSharedCache : run.piece.thread, config_.sets_of(first),
                   first.ways)
      .first->second.add(run.touches, run.links, fetches_, parts_.data(), image.cells);
}

inline void CauseAnalysis::add_miss(const Run& run, size_t position) {
  const RunDetails& details = run.details;
  const size_t missed_levels = details.outcomes[position] % RunDetails::kTlbMiss;
  const auto fetched_by = [&](uint32_t cell) {
    if (missed_levels > 0) fetches_.push_back({static_cast<uint32_t>(position), cell});
  };
  if (!run.piece.counted) return fetched_by(LineUse::kNobody);

  Cells& cells = run.image.cells;
  const uint32_t index = cells.index_of(run.touches.sites[position], details.objects[position]);
  fetched_by(index);
  const size_t levels = level_lines_.size();
  const size_t path = details.paths[position] * (levels + 1);
  if (path >= counts_.path_misses.size()) counts_.path_misses.resize(2 * (path + levels + 1));
  Cell& cell = cells[index];
  const uint64_t tlb_misses = details.outcomes[position] / RunDetails::kTlbMiss;
  cell.tlb_misses += tlb_misses;
  counts_.path_misses[path + levels] += tlb_misses;
  if (missed_levels == 0) return;

  cell.missed.add(steps_[position], config_.line_bytes);
  cell.fetched_parts |= parts_[position + 1];
  run.image.heat.add(run.touches.lines[position], run.image.touches + position,
                     details.objects[position]);
  LevelMisses* const misses = cells.misses(index);
  for (size_t level = 0; level < missed_levels; ++level) {
    const bool is_own = run.piece.has_own_distances && !config_.caches[level].shared;
    const uint32_t distance = (is_own ? details.own_distances : details.distances)[position];
    ++counts_.path_misses[path + level];
    ++misses[level].all;
    misses[level].cold += distance == kColdDistance ? 1 : 0;
    misses[level].conflict += distance < level_lines_[level] ? 1 : 0;
    misses[level].sharp_conflict += distance < level_lines_[level] / 2 ? 1 : 0;
  }
}

// Their footprints and miss curves.
void CauseAnalysis::add_objects(const Run& run) {
  with_best_isa([this, &run](auto) {
    const size_t count = run.touches.lines.size();
    const ObjectId* const objects = run.details.objects;
    const uint32_t* const distances = run.details.distances;
    const uint16_t* const previous = run.links.previous.data();
    ObjectId highest = 0;
    for (size_t i = 0; i < count; ++i) highest = std::max(highest, objects[i]);
    if (highest >= counts_.objects.size()) counts_.objects.resize(highest + size_t{1});

    std::array<uint8_t, kMaxRunTouches + 1> marks{};
    for (size_t i = 0; i < count; ++i)
      marks[i] = distances[i] >> CauseCounts::kLeastCurveBits != 0 ? 1 : 0;
    for_each_above(marks.data(), count, 0, [&, all = counts_.objects.data()](size_t i) {
      ++all[objects[i]]
            .reuses[std::bit_width(distances[i] + uint64_t{distances[i] == kColdDistance}) - 1 -
                    CauseCounts::kLeastCurveBits];
    });

    // A line can be new to an object only where the touch before it was another's.
    std::array<ObjectId, kMaxRunTouches + 1> owners;  // from position 1
    owners[0] = kMaxObjects;
    std::copy_n(objects, count, &owners[1]);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) marks[i] = owners[previous[i]] != owners[i + 1] ? 1 : 0;
    std::array<uint16_t, kMaxRunTouches> positions;
    size_t found = 0;
    FlatMap<uint64_t, 60>& lines = run.image.object_lines;
    lines.reserve_more(count);
    const auto key_at = [&](size_t i) {
      return run.touches.lines[i] / 32 * kMaxObjects + objects[i];
    };
    for_each_above(marks.data(), count, 0, [&](size_t i) {
      positions[found++] = i;
      lines.prefetch(key_at(i));
    });
    for (const uint16_t i : std::span(positions.data(), found)) {
      lines.slot(key_at(i)).value |= 1U << run.touches.lines[i] % 32;
    }
  });
}

void CauseAnalysis::end_image(uint32_t number, Image& image) {
  counts_.cells.absorb(image.cells);
  image.writers.collect(counts_.shared_lines);
  for (const auto& slot : image.object_lines.slots()) {
    if (slot.value != 0)
      counts_.objects[slot.key % kMaxObjects].footprint_lines += std::popcount(slot.value);
  }
  if (image.touches == 0 ||
      std::pair(image.touches, counts_.heat_image) < std::pair(counts_.heat_touches, number))
    return;
  image.heat.reach(image.touches - 1);
  counts_.heat = std::move(image.heat);
  counts_.heat_image = number;
  counts_.heat_touches = image.touches;
}

}  // namespace footfall
