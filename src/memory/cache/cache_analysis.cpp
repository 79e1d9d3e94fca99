#include "memory/cache/cache_analysis.h"

namespace footfall {

struct CacheAnalysis::Level {
  std::unique_ptr<Cache> cache;
  NewestCacheLines newest;  // below the first level it is unused and takes no memory

  Level(uint64_t sets, uint32_t ways, uint64_t cache_line_bytes)
      : cache(Cache::create(sets, ways, cache_line_bytes)), newest(sets) {}
};

struct CacheAnalysis::Thread {
  Levels levels;
  Level tlb;
};

CacheAnalysis::CacheAnalysis(const MemoryConfig& config)
    : config_(config),
      condenser_(config),
      filter_(config.cache_line_bytes, config.tlb.page_bytes),
      // Each level adds at most one write-back for each touch.
      requests_((config.caches.size() + 2) * kMaxRunTouches),
      results_(requests_.size()),
      levels_(config.caches.size()) {}

CacheAnalysis::~CacheAnalysis() = default;

void CacheAnalysis::fold(TouchParcel& parcel) {
  for (LevelCounts& level : levels_) level.misses.resize(parcel.site_count);
  tlb_.misses.resize(parcel.site_count);
  for (const TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind == TouchParcel::Kind::kRun) {
      simulate(parcel, piece);
    } else if (piece.kind == TouchParcel::Kind::kEndThread) {
      threads_.erase(piece.thread);
    } else if (piece.kind == TouchParcel::Kind::kEndImage) {
      shared_.erase(piece.image);
    }
  }
}

void CacheAnalysis::put_counts(MemoryCounts& out) {
  for (size_t level = 0; level < levels_.size(); ++level) {
    out.sites.set("misses", level, std::move(levels_[level].misses));
    out.writebacks.push_back(levels_[level].writebacks);
  }
  out.sites.set("tlb_misses", 0, std::move(tlb_.misses));
}

CacheAnalysis::Thread& CacheAnalysis::thread_of(const TouchParcel::Piece& piece) {
  std::unique_ptr<Thread>& thread = threads_[piece.thread];
  if (thread) return *thread;

  Levels& shared = shared_[piece.image];
  shared.resize(config_.caches.size());
  const TlbShape& tlb = config_.tlb;
  thread = std::make_unique<Thread>(Thread{shared, {tlb.sets(), tlb.ways, tlb.page_bytes}});
  for (size_t i = 0; i < config_.caches.size(); ++i) {
    if (shared[i]) continue;
    const CacheShape& shape = config_.caches[i];
    thread->levels[i] =
        std::make_shared<Level>(config_.sets_of(shape), shape.ways, config_.cache_line_bytes);
    if (shape.shared) shared[i] = thread->levels[i];
  }
  return *thread;
}

void CacheAnalysis::simulate(TouchParcel& parcel, const TouchParcel::Piece& piece) {
  const RunLinks links = parcel.links(piece);
  const TouchRun run = condenser_.condense(parcel.run(piece), links);
  const bool is_condensed = run.lines.size() < piece.touches;
  uint8_t* const outcomes = piece.has_outcomes ? &parcel.outcomes[piece.start] : nullptr;
  if (outcomes != nullptr) std::fill_n(outcomes, piece.touches, 0);

  // Serves requests_, replaces them with the next level's requests, and returns their number.
  const auto serve = [&](Cache& cache, size_t requests, LevelCounts& counts, uint8_t outcome) {
    const size_t count = cache.serve({requests_.data(), requests}, results_.data());
    std::swap(requests_, results_);
    const std::span<const CacheRequest> results(requests_.data(), count);
    const auto is_miss = [](const CacheRequest& result) {
      return result.kind != CacheRequest::Kind::kWriteback;
    };
    if (piece.counted) {
      uint64_t misses = 0;
      uint64_t* const by_site = counts.misses.data();
      for (const CacheRequest& result : results) {
        misses += is_miss(result) ? 1 : 0;
        by_site[run.sites[result.origin]] += is_miss(result) ? 1 : 0;
      }
      counts.writebacks += count - misses;
    }
    for (const CacheRequest& result : outcomes != nullptr ? results : results.first(0)) {
      outcomes[is_condensed ? links.firsts[result.origin] : result.origin] +=
          is_miss(result) ? outcome : 0;
    }
    return count;
  };

  Thread& thread = thread_of(piece);
  filter_.mark(run, thread.levels.at(0)->newest, thread.tlb.newest);
  serve(*thread.tlb.cache, filter_.tlb_requests(run, requests_.data()), tlb_, RunDetails::kTlbMiss);
  size_t requests = filter_.cache_requests(run, requests_.data());
  for (size_t i = 0; i < thread.levels.size() && requests > 0; ++i) {
    requests = serve(*thread.levels[i]->cache, requests, levels_[i], 1);
  }
}

}  // namespace footfall
