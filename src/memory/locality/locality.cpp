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
    : counts_{ReuseHistogram(cache_sizes_in_lines(config)), {}, {}} {
  for (const CacheShape& cache : config.caches) {
    if (cache.shared || !config.explains) continue;
    private_lines_ = std::max<uint32_t>(private_lines_, cache.size_bytes / config.cache_line_bytes);
  }
}

LocalityAnalysis::~LocalityAnalysis() = default;

void LocalityAnalysis::fold(TouchParcel& parcel) {
  for (TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind == TouchParcel::Kind::kRun) add_run(parcel, piece);
    if (piece.kind == TouchParcel::Kind::kEndThread) end_thread(piece);
    if (piece.kind != TouchParcel::Kind::kEndImage) continue;
    if (const auto image = images_.extract(piece.image))
      counts_.footprints[piece.image] =
          image.mapped()->index.size() - image.mapped()->uncounted_lines;
  }
}

void LocalityAnalysis::add_run(TouchParcel& parcel, TouchParcel::Piece& piece) {
  std::unique_ptr<Image>& image = images_[piece.image];
  if (!image) image = std::make_unique<Image>();
  const TouchRun run = parcel.run(piece);
  const RunLinks links = parcel.links(piece);
  ThreadReuseHistory* const own =
      private_lines_ > 0 ? image->own_history(piece.thread, private_lines_) : nullptr;

  const size_t known_lines = image->index.size();
  const std::span<uint32_t> numbers(&parcel.numbers[piece.start], links.lines.size());
  const std::span<uint32_t> distances(&parcel.distances[piece.start], piece.touches);
  image->index.number(links.lines, numbers.data());
  image->stack.measure(links, numbers, image->index.size(), distances.data());
  piece.has_own_distances = own != nullptr;
  if (own != nullptr) {
    parcel.own_distances.resize(TouchParcel::kCapacity);
    std::ranges::copy(distances, &parcel.own_distances[piece.start]);
    own->measure(links, numbers, image->index.size(), &parcel.own_distances[piece.start]);
  }
  image->track_uncounted(numbers, known_lines, piece.counted);
  if (!piece.counted) return;

  counts_.reuse.add(distances, links.firsts);
  auto thread = image->threads.find(piece.thread);
  if (thread == image->threads.end()) {
    const bool is_first = image->threads.empty() && image->ended_threads == 0;
    thread = image->threads.try_emplace(piece.thread, LastTouches(is_first)).first;
  }
  thread->second.add(run, links, numbers, image->index.size());
}

void LocalityAnalysis::end_thread(const TouchParcel::Piece& piece) {
  const auto image = images_.find(piece.image);
  if (image == images_.end()) return;
  image->second->own_histories.erase(piece.thread);
  const auto thread = image->second->threads.extract(piece.thread);
  if (!thread) return;

  // Later threads keep fewer buckets, so that a program that starts thousands stays within memory.
  // The rank does not depend on how processes happen to interleave.
  const size_t rank = piece.image_place + image->second->ended_threads++;
  const size_t buckets = std::max<size_t>(kMaxSeriesBuckets / (1 + rank / 16), 2);
  ThreadWindows& result = counts_.threads[piece.thread] = thread.mapped().finish();
  for (WorkingSetSeries& series : result.series) {
    for (WindowSeries* values : {&series.exact, &series.estimated}) {
      coarsen(*values, buckets);
      values->buckets.shrink_to_fit();
    }
  }
}

}  // namespace footfall
