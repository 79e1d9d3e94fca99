#include "compat/reuses.h"

#include <algorithm>

#include "memory/locality/reuse_meter.h"

namespace footfall {

class ReuseFinder::Sink final : public AccessSink {
 public:
  explicit Sink(ReuseFinder& owner)
      : owner_(owner),
        window_(owner.options_.window),
        shift_(std::countr_zero(owner.options_.cache_line_bytes.value_or(1))) {}

  void accept(const AccessBatch& batch) override {
    if (batch.counted != counted_) measure();
    counted_ = batch.counted;
    const uint32_t* const sizes =
        owner_.options_.cache_line_bytes ? owner_.sizes_.current() : nullptr;
    for (size_t i = 0; i < batch.size(); ++i, ++accesses_) {
      const uint32_t size = sizes != nullptr ? sizes[batch.sites[i]] : 1;
      CacheLineRange(batch.addresses[i], size, shift_).for_each([&](uint64_t line) {
        lines_.push_back(line);
        if (window_) times_.push_back(accesses_);
        if (lines_.size() == kMaxRunTouches) measure();
      });
    }
  }

  void end_thread(ThreadId /*thread*/) override {}
  void finish() override { measure(); }

 private:
  // With a window, the history is pruned when it has doubled, but not below this many entries.
  static constexpr size_t kLeastLinesToPrune = 1 << 16;

  using Distances = std::array<uint32_t, kMaxRunTouches>;

  struct LastUse {
    uint64_t time;
    uint64_t line;
  };

  void measure() {
    if (lines_.empty()) return;
    Distances distances;
    const ReuseMeter::Run run = owner_.meter_->measure(history_, lines_, distances.data());
    if (window_) drop_far_reuses(run, *window_, distances);
    if (counted_) {
      size_t kept = 0;
      for (size_t i = 0; i < lines_.size(); ++i) {
        const uint32_t distance = distances[i];
        lines_[kept] = lines_[i] << shift_;
        distances[kept] = distance;
        kept += distance != kColdDistance ? 1 : 0;
      }
      owner_.touches_ += lines_.size();
      owner_.reuses_ += kept;
      owner_.next_.accept({lines_.data(), kept}, {distances.data(), kept});
    }
    lines_.clear();
    times_.clear();
    if (window_ && last_uses_.size() >= prune_at_) prune_history(*window_);
  }

  void drop_far_reuses(const ReuseMeter::Run& run, uint64_t window, Distances& distances) {
    const RunLinks& links = run.links;
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (links.previous[i] != 0 && times_[i] - times_[links.previous[i] - 1] > window)
        distances[i] = kColdDistance;
    }
    last_uses_.resize(history_.index.size());
    for (size_t k = 0; k < run.numbers.size(); ++k) {
      LastUse& last = last_uses_[run.numbers[k]];
      if (times_[links.firsts[k]] - last.time > window) distances[links.firsts[k]] = kColdDistance;
      last = {times_[links.lasts[k]], lines_[links.lasts[k]]};
    }
  }

  // A cache line that has left the window is below all others in the LRU stack, so it affects no
  // distance that is still reported. The history is rebuilt from the other cache lines, in order.
  void prune_history(uint64_t window) {
    std::erase_if(last_uses_, [&](const LastUse& last) { return accesses_ - last.time > window; });
    // The touches of one access go in address order.
    std::ranges::sort(last_uses_, {},
                      [](const LastUse& use) { return std::pair(use.time, use.line); });
    history_ = {};
    Distances ignored;
    for (const LastUse& last : last_uses_) {
      lines_.push_back(last.line);
      if (lines_.size() < kMaxRunTouches && &last != &last_uses_.back()) continue;
      owner_.meter_->measure(history_, lines_, ignored.data());
      lines_.clear();
    }
    prune_at_ = std::max(kLeastLinesToPrune, 2 * last_uses_.size());
  }

  ReuseFinder& owner_;
  std::optional<uint64_t> window_;
  unsigned shift_;
  ReuseHistory history_;
  uint64_t accesses_ = 0;

  // The cache lines that are not yet measured and, if there is a window, the index of the access
  // that touched each.
  bool counted_ = true;
  std::vector<uint64_t> lines_;
  std::vector<uint64_t> times_;

  std::vector<LastUse> last_uses_;  // by cache line number, if there is a window
  size_t prune_at_ = kLeastLinesToPrune;
};

ReuseFinder::ReuseFinder(const Catalog& catalog, const ReuseOptions& options, ReuseSink& next)
    : sizes_(catalog), options_(options), next_(next), meter_(std::make_unique<ReuseMeter>()) {}

ReuseFinder::~ReuseFinder() = default;

std::unique_ptr<AccessSink> ReuseFinder::begin_image(const ImageInfo& /*image*/) {
  return std::make_unique<Sink>(*this);
}

void DistanceCounts::accept(std::span<const uint64_t> /*addresses*/,
                            std::span<const uint32_t> distances) {
  for (const uint32_t distance : distances) {
    if (distance >= by_distance.size()) by_distance.resize(distance + size_t{1});
    ++by_distance[distance];
  }
}

}  // namespace footfall
