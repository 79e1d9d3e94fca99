#include "analysis/memory/cache_analysis.h"

namespace footfall {

struct CacheAnalysis::Level {
  std::unique_ptr<Cache> cache;
  NewestLines newest;  // untouched, and so free, below the first level

  Level(uint64_t sets, uint32_t ways, uint64_t line_bytes)
      : cache(Cache::create(sets, ways, line_bytes)), newest(sets) {}
};

struct CacheAnalysis::Thread {
  Levels levels;
  Level tlb;
};

CacheAnalysis::CacheAnalysis(const MemoryConfig& config)
    : config_(config),
      condenser_(config),
      filter_(config.line_bytes, config.tlb.page_bytes),
      // Each level adds at most one write-back for each touch.
      requests_((config.caches.size() + 2) * kMaxRunTouches),
      results_(requests_.size()),
      levels_(config.caches.size()) {}

CacheAnalysis::~CacheAnalysis() = default;

void CacheAnalysis::fold(const TouchParcel& parcel) {
  for (MissCounts& level : levels_) level.by_site.resize(parcel.site_count);
  tlb_.by_site.resize(parcel.site_count);
  for (const TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind == TouchParcel::Kind::kRun) {
      simulate(condenser_.condense(parcel.run(piece), parcel.links(piece)), thread_of(piece),
               piece.counted);
    } else if (piece.kind == TouchParcel::Kind::kEndThread) {
      threads_.erase(piece.thread);
    } else {
      shared_.erase(piece.image);
    }
  }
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
        std::make_shared<Level>(config_.sets_of(shape), shape.ways, config_.line_bytes);
    if (shape.shared) shared[i] = thread->levels[i];
  }
  return *thread;
}

void CacheAnalysis::simulate(const TouchRun& run, Thread& thread, bool counted) {
  filter_.mark(run, thread.levels.at(0)->newest, thread.tlb.newest);
  serve(*thread.tlb.cache, filter_.tlb_requests(run, requests_.data()), counted ? &tlb_ : nullptr);
  size_t requests = filter_.cache_requests(run, requests_.data());
  for (size_t i = 0; i < thread.levels.size() && requests > 0; ++i) {
    requests = serve(*thread.levels[i]->cache, requests, counted ? &levels_[i] : nullptr);
  }
}

size_t CacheAnalysis::serve(Cache& cache, size_t requests, MissCounts* counts) {
  const size_t results = cache.serve({requests_.data(), requests}, results_.data());
  std::swap(requests_, results_);
  if (counts == nullptr) return results;

  uint64_t writebacks = 0;
  uint64_t* const by_site = counts->by_site.data();
  for (const CacheRequest& result : std::span(requests_.data(), results)) {
    const uint64_t is_writeback = result.kind == CacheRequest::Kind::kWriteback ? 1 : 0;
    writebacks += is_writeback;
    by_site[result.site] += 1 - is_writeback;
  }
  counts->writebacks += writebacks;
  return results;
}

}  // namespace footfall
