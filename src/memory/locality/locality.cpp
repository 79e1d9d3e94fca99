#include "memory/locality/locality.h"

#include <optional>
#include <utility>

#include "memory/core/window_series.h"
#include "memory/locality/cache_line_index.h"
#include "memory/locality/own_history.h"
#include "memory/locality/working_set.h"

namespace footfall {

namespace {

std::vector<uint64_t> cache_sizes_in_lines(const MemoryConfig& config) {
  std::vector<uint64_t> sizes;
  sizes.reserve(config.caches.size());
  for (const CacheShape& cache : config.caches)
    sizes.push_back(cache.size_bytes / config.cache_line_bytes);
  return sizes;
}

}  // namespace

struct LocalityAnalysis::Image {
  CacheLineIndex index;
  ReuseStack stack;
  std::map<uint32_t, WorkingSet> threads;
  size_t ended_threads = 0;
  // The footprint excludes cache lines that have had only uncounted touches.
  ZeroedArray<bool> is_uncounted;  // by CacheLineIndex number
  uint64_t uncounted_lines = 0;

  // Once an image has two threads, each needs its own history in addition to the shared one.
  std::optional<uint32_t> only_thread;
  bool has_several_threads = false;
  std::map<uint32_t, ThreadReuseHistory> own_histories;

  ThreadReuseHistory* own_history(uint32_t thread, uint32_t reach) {
    if (!has_several_threads) {
      const uint32_t first = only_thread.value_or(thread);
      only_thread = first;
      if (first == thread) return nullptr;
      own_histories.try_emplace(first, reach, stack, index.size());
      has_several_threads = true;
    }
    return &own_histories.try_emplace(thread, reach).first->second;
  }

  void track_uncounted(std::span<const uint32_t> numbers, size_t known_lines, bool counted) {
    if (counted && uncounted_lines == 0) return;
    is_uncounted.grow(index.size());
    if (counted) {
      for (const uint32_t number : numbers)
        uncounted_lines -= std::exchange(is_uncounted[number], false) ? 1 : 0;
    } else {
      std::ranges::fill(is_uncounted.span().subspan(known_lines), true);
      uncounted_lines += index.size() - known_lines;
    }
  }
};

LocalityAnalysis::LocalityAnalysis(const MemoryConfig& config)
    : estimates_(config.has_small_scales),
      counts_{ReuseHistogram(cache_sizes_in_lines(config)), {}, {}, {}} {
  for (const CacheShape& cache : config.caches) {
    if (cache.shared || !config.explains) continue;
    private_lines_ = std::max<uint32_t>(private_lines_, cache.size_bytes / config.cache_line_bytes);
  }
}

LocalityAnalysis::~LocalityAnalysis() = default;

void LocalityAnalysis::measure(const EpochBatch& batch, const ShortReuses& short_reuses,
                               VisitReuses& out) {
  for (ZeroedArray<uint32_t>* column : {&out.numbers, &out.distances, &out.own_distances})
    column->grow(batch.visit_room());
  counts_.reuse.add_short(short_reuses.counts);
  batch.for_each_step([&](const Epoch& epoch) { add_epoch(batch, epoch, short_reuses, out); },
                      [&](const ThreadEnd& end) { end_thread(end); },
                      [&](const ImageEnd& end) {
                        if (const auto image = images_.extract(end.image))
                          counts_.footprints[end.image] =
                              image.mapped()->index.size() - image.mapped()->uncounted_lines;
                      });
}

void LocalityAnalysis::add_epoch(const EpochBatch& batch, const Epoch& epoch,
                                 const ShortReuses& short_reuses, VisitReuses& out) {
  std::unique_ptr<Image>& image = images_[epoch.image];
  if (!image) image = std::make_unique<Image>();
  ThreadReuseHistory* const own =
      private_lines_ > 0 ? image->own_history(epoch.thread, private_lines_) : nullptr;

  const Visits visits = batch.visits_of(epoch);
  const size_t known_lines = image->index.size();
  const std::span<uint32_t> numbers(&out.numbers[epoch.first_visit], visits.count);
  const std::span<uint32_t> distances(&out.distances[epoch.first_visit], visits.count);
  image->index.number({visits.lines, visits.count}, numbers.data());
  std::array<uint16_t, kMaxEpochVisits> ranks;
  rank_last_touches({visits.lasts, visits.count}, epoch.touches, ranks.data());
  const DistinctLines lines{numbers, ranks.data(), image->index.size()};
  image->stack.measure(lines, distances.data());
  if (own != nullptr) {
    own->measure(lines, &out.own_distances[epoch.first_visit]);
  } else if (private_lines_ > 0) {
    std::ranges::copy(distances, &out.own_distances[epoch.first_visit]);
  }
  image->track_uncounted(numbers, known_lines, epoch.counted);
  if (!epoch.counted) return;

  counts_.reuse.add(distances);
  if (!epoch.has_links) counts_.reuse.add_unmeasured(epoch.touches - epoch.visits);
  image->threads.try_emplace(epoch.thread, estimates_)
      .first->second.add(batch, epoch, short_reuses, numbers, image->index.size());
}

void LocalityAnalysis::end_thread(const ThreadEnd& end) {
  const auto image = images_.find(end.image);
  if (image == images_.end()) return;
  image->second->own_histories.erase(end.thread);
  if (const auto thread = image->second->threads.extract(end.thread)) {
    // Later threads keep fewer buckets, so that a program that starts thousands stays within
    // memory. The rank does not depend on how processes happen to interleave.
    const size_t rank = end.image_place + image->second->ended_threads++;
    const size_t buckets = std::max<size_t>(kMaxSeriesBuckets / (1 + rank / 16), 2);
    ThreadWindows& result = counts_.threads[end.thread] = thread.mapped().finish();
    for (WorkingSetSeries& series : result.series) {
      for (WindowSeries* values : {&series.exact, &series.estimated}) {
        coarsen(*values, buckets);
        values->buckets.shrink_to_fit();
      }
    }
  }
  if (!end.summed) return;
  if (const auto summed = counts_.threads.extract(*end.summed))
    counts_.summed_threads[end.image].add(summed.mapped());
}

}  // namespace footfall
