#include "compat/hit_or_miss.h"

#include <unordered_map>

#include "base/zeroed_array.h"
#include "memory/cache/cache.h"

namespace footfall {

class MissMarker::Sink final : public AccessSink {
 public:
  Sink(MissMarker& owner, std::unique_ptr<AccessSink> next)
      : owner_(owner), next_(std::move(next)) {}

  void accept(const AccessBatch& batch) override {
    if (batch.size() == 0 || (owner_.keeps_stored_ && !batch.misses.empty()))
      return next_->accept(batch);
    misses_.grow(batch.size());
    std::fill_n(misses_.data(), batch.size(), false);
    uint32_t first = 0;
    for_each_thread_stretch(batch, [&](const AccessBatch& stretch) {
      simulate(stretch, first);
      first += stretch.size();
    });
    AccessBatch marked = batch;
    marked.misses = {misses_.data(), batch.size()};
    next_->accept(marked);
  }

  void end_thread(ThreadId thread) override {
    if (!caches_.empty() && !owner_.config().caches[0].shared) caches_.erase(thread);
    next_->end_thread(thread);
  }
  void finish() override { next_->finish(); }

 private:
  static constexpr size_t kMostRequests = 4096;
  static constexpr size_t kSoleHolders = 1 << 14;

  // A line that no other cache has, so that writing it again needs no invalidation.
  struct SoleHolder {
    uint64_t line;
    const Cache* cache;
  };

  // A request's origin is the access's index in the batch. Only a miss causes any event.
  void simulate(const AccessBatch& stretch, uint32_t first) {
    const MemoryConfig& config = owner_.config();
    const CacheShape& shape = config.caches[0];
    std::unique_ptr<Cache>& cache = caches_[shape.shared ? 0 : stretch.thread];
    if (!cache) {
      cache = Cache::create({config.sets_of(shape), shape.ways, config.cache_line_bytes});
      // Nothing was noted while there was only one cache.
      if (caches_.size() == 2) sole_holders_ = ZeroedArray<SoleHolder>(kSoleHolders);
    }

    const uint32_t* const sizes = owner_.sizes_.current();
    const unsigned shift = std::countr_zero(config.cache_line_bytes);
    for (uint32_t i = 0; i < stretch.size(); ++i) {
      CacheLineRange(stretch.addresses[i], sizes[stretch.sites[i]], shift)
          .for_each([&](uint64_t line) {
            if (requests_.empty() || requests_.back().line != line)
              requests_.push_back({line, first + i});
            if (caches_.size() > 1) keep_coherent(line, is_write(stretch.sites[i]), *cache);
          });
      if (requests_.size() >= kMostRequests) serve(*cache);
    }
    serve(*cache);
  }

  void keep_coherent(uint64_t line, bool writes, const Cache& own) {
    SoleHolder& known = sole_holders_[line % sole_holders_.size()];
    if (known.line == line && known.cache == &own) return;
    if (known.line == line || writes) known = {line, writes ? &own : nullptr};
    if (!writes) return;
    for (const auto& [thread, other] : caches_) {
      if (other.get() != &own) other->invalidate(line);
    }
  }

  // Writes are simulated as lookups too, since a cache line's dirty bit changes no hit or miss.
  void serve(Cache& cache) {
    if (results_.size() < 2 * requests_.size()) results_.resize(2 * requests_.size());
    for (const CacheEvent& event :
         std::span(results_.data(), cache.serve(requests_, results_.data())))
      misses_[event.origin] = true;
    requests_.clear();
  }

  MissMarker& owner_;
  std::unique_ptr<AccessSink> next_;
  std::unordered_map<ThreadId, std::unique_ptr<Cache>> caches_;
  std::vector<CacheEvent> requests_;
  std::vector<CacheEvent> results_;
  ZeroedArray<bool> misses_;
  ZeroedArray<SoleHolder> sole_holders_;
};

const MemoryConfig& MissMarker::config() {
  return config_ ? *config_ : config_.emplace(make_config_());
}

std::unique_ptr<AccessSink> MissMarker::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*this, next_.begin_image(image));
}

}  // namespace footfall
