#include "memory/core/condenser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "memory/core/epoch_builder.h"

namespace footfall {

namespace {

// Patterns are judged in the first touches of each period. Long executions are sampled less often.
constexpr uint64_t kEarlySamplePeriod = 8191;
constexpr uint64_t kEarlyTouches = 500 * kEarlySamplePeriod;
constexpr uint64_t kLateSamplePeriod = 98'317;
constexpr uint64_t kLateTouches = 500 * kLateSamplePeriod;
constexpr uint64_t kLatestSamplePeriod = 393'241;
constexpr uint64_t kSampledTouches = 1024;

// The distance from the window that starts at `touches` to the next. A fixed distance, even a prime
// one, can be close to a multiple of a loop's length, and would then see only one part of the loop.
// So it varies by up to a quarter of the mean period, with a hash of the window's place.
constexpr uint64_t sample_period_at(uint64_t touches) {
  const uint64_t mean = touches < kEarlyTouches  ? kEarlySamplePeriod
                        : touches < kLateTouches ? kLateSamplePeriod
                                                 : kLatestSamplePeriod;
  const uint64_t hash = touches * 0x9e3779b97f4a7c15 >> 32;
  return mean - mean / 4 + hash % (mean / 2);
}

}  // namespace

class Condenser::Image {
 public:
  Image(Condenser& owner, uint32_t image)
      : owner_(owner), image_(image), builder_(owner.config_, owner.catalog_, owner.accesses_) {}

  void take(const AccessBatch& batch) {
    if (batch.size() == 0 && batch.instructions == 0 && !batch.allocations.empty()) {
      for (const OwnerEvent& event : batch.allocations) builder_.slots().follow(event);
      return;
    }
    Thread& thread = thread_of(batch.thread);
    owner_.counts_.has_instructions |= batch.instructions > 0;
    builder_.begin(batch);
    size_t first = 0;
    for (const OwnerEvent& event : batch.allocations) {
      condense(batch, std::exchange(first, event.position), event.position, thread);
      builder_.slots().follow(event);
    }
    condense(batch, first, batch.size(), thread);
    if (batch.counted)
      thread.totals.add({batch.instructions, batch.size() - builder_.writes(), builder_.writes()});
  }

  // Images share their objects, whose types another image may have changed since this one last ran.
  void resume() { builder_.slots().follow({EventKind::kThreadSwitch}); }

  void take(const AccessLog::Begin& begin) {
    owner_.counts_.images.push_back(begin.info);
    owner_.counts_.images.back().input = owner_.input_;
  }

  void take(const AccessLog::Inherit& inherit) {
    if (const auto parent = owner_.images_.find(inherit.parent); parent != owner_.images_.end()) {
      mappings_ = parent->second->mappings_;
      if (const OwnerFinder* const finder = parent->second->builder_.slots().finder())
        take(finder->forked());
    }
    builder_.page_sizes().follow(mappings_);
    take(Ordering{.kind = Ordering::Kind::kFork, .value = inherit.time});
  }

  void take(const std::shared_ptr<OwnerFinder>& finder) { builder_.slots().refine_with(finder); }

  void take(const AccessLog::OwnerChange& change) {
    OwnerEvent event = change.event;
    event.text = change.text;
    builder_.slots().follow(event);
  }

  void take(const AccessLog::EndThread& end) {
    const auto ended = threads_.extract(end.thread);
    const auto started = start_numbers_.extract(end.thread);
    if (!ended) return;
    if (started) ended.mapped().start_number = started.mapped();
    const ImageInfo& info = owner_.counts_.images[image_];
    add_step(ThreadEnd{image_, ended.mapped().number, end.thread,
                       info.input + std::max(image_, static_cast<uint32_t>(info.number)),
                       keep_row(ended.mapped())});
  }

  void take(const Mark& mark) { add_step(ThreadMark{image_, thread_of(mark.thread).number, mark}); }

  void take(const Ordering& ordering) {
    if (ordering.kind == Ordering::Kind::kStart) start_numbers_[ordering.thread] = ordering.value;
    if (owner_.config_.explains) add_step(ImageOrdering{image_, ordering});
  }

  void take(const std::shared_ptr<const CodeSample>& sample) {
    add_step(ImageSample{image_, sample});
  }

  void take(const AccessLog::Remap& remap) {
    if (remap.kind == EventKind::kFaultsDue)
      return add_step(ImageFaultsDue{image_, remap.values[0], remap.values[1] != 0});
    close_epoch();
    const uint32_t pid = owner_.counts_.images[image_].pid;
    for (const PageChange& change : mappings_.follow({remap.kind, remap.values, remap.text}, pid))
      add_step(ImagePageChange{image_, change});
    builder_.page_sizes().follow(mappings_);
  }

  void take(const AccessLog::Finish& /*finish*/) {
    while (!threads_.empty()) take(AccessLog::EndThread{threads_.begin()->first});
    add_step(ImageEnd{image_});
    builder_.finish();
    if (summed_.threads > 0) rows_.push_back(summed_);
    std::ranges::copy(rows_, std::back_inserter(owner_.counts_.threads));
  }

 private:
  using Thread = AccessCounts::Thread;

  Thread& thread_of(ThreadId tid) {
    const auto [thread, is_new] = threads_.try_emplace(tid);
    if (is_new) thread->second = {image_, owner_.counts_.thread_numbers++, tid, 1, {}};
    return thread->second;
  }

  // Returns the number of the thread that has lost its row, if any has.
  std::optional<uint32_t> keep_row(const Thread& ended) {
    if (ended.totals.accesses() == 0 && ended.totals.instructions == 0) return std::nullopt;
    const auto is_busier = [](const Thread& a, const Thread& b) {
      return std::pair(a.totals.accesses(), b.number) > std::pair(b.totals.accesses(), a.number);
    };
    rows_.push_back(ended);
    std::ranges::push_heap(rows_, is_busier);
    if (rows_.size() <= kMostThreadRows) return std::nullopt;
    std::ranges::pop_heap(rows_, is_busier);
    const Thread idlest = rows_.back();
    rows_.pop_back();
    ++summed_.threads;
    summed_.totals.add(idlest.totals);
    return idlest.number;
  }

  void close_epoch() {
    if (!builder_.is_empty()) builder_.close(*owner_.batch_, mappings_);
  }

  void add_step(const EpochBatch::Step& step) {
    close_epoch();
    owner_.batch_->steps.push_back(step);
  }

  // Takes the accesses of the batch from `first` up to `end`.
  void condense(const AccessBatch& batch, size_t first, size_t end, const Thread& thread) {
    if (first == end) return;
    const MemoryConfig& config = owner_.config_;
    Epoch& epoch = builder_.epoch();
    const bool has_traffic = config.explains && batch.counted && batch.may_share;
    if (epoch.thread != thread.number || epoch.counted != batch.counted ||
        epoch.has_traffic != has_traffic)
      close_epoch();
    builder_.hold(batch.locks, mappings_);

    uint64_t touches = 0;
    for (size_t next = first; next < end;) {
      const uint64_t before = thread.totals.accesses() + next;
      if (builder_.is_empty()) {
        const bool wants_links =
            config.has_small_scales || accesses_ + (next - first) < kAccessesOfShortRun;
        epoch = {image_,        thread.number, batch.thread,
                 batch.counted, has_traffic,   wants_links && batch.counted,
                 batch.time,    before};
      }
      const size_t room = batch.counted ? kBlockAccesses - before % kBlockAccesses : SIZE_MAX;
      const size_t start = next;
      touches -= epoch.touches;
      next = builder_.add(start, start + std::min(room, end - start));
      touches += epoch.touches;
      if (next - start == room) {
        const bool ends_lap = (before + room) % kLapAccesses == 0;
        epoch.must_be_short() || ends_lap ? close_epoch() : builder_.end_block();
      } else if (next < end) {
        close_epoch();
      }
    }
    if (!batch.counted) return;
    if (config.explains && touches_ + touches > sample_window_)
      sample(batch, first, end, touches_ + touches);
    touches_ += touches;
    accesses_ += end - first;
  }

  // An access that straddles cache lines is sampled if its first touch is in a window. `end_touch`
  // is the number of counted touches after these accesses.
  void sample(const AccessBatch& batch, size_t first, size_t end, uint64_t end_touch) {
    const unsigned shift = std::countr_zero(owner_.config_.cache_line_bytes);
    const uint64_t line_end = (uint64_t{1} << shift) - 1;
    OwnerFinder* const finder = builder_.slots().finder();
    std::vector<SampledAccess>& samples = owner_.batch_->samples;
    uint64_t window = sample_window_;
    uint64_t now = touches_;
    for (size_t i = first; i < end && window < end_touch; ++i) {
      while (now >= window + kSampledTouches) window += sample_period_at(window);
      const uint64_t address = batch.addresses[i];
      const SiteId site = batch.sites[i];
      if (now >= window) {
        samples.push_back(
            {image_, finder != nullptr ? finder->site_at(site, address) : site, address, window});
      }
      const uint32_t size = batch.sizes[i] != 0 ? batch.sizes[i] : owner_.catalog_.site(site).size;
      now += 1 + (((address & line_end) + std::min<uint64_t>(size - 1, ~address)) >> shift);
    }
    sample_window_ = window;
  }

  Condenser& owner_;
  uint32_t image_;
  Mappings mappings_;
  std::map<ThreadId, Thread> threads_;          // the live ones
  std::map<ThreadId, uint32_t> start_numbers_;  // of the live threads
  std::vector<Thread> rows_;                    // a heap of the ended ones, with the idlest on top
  Thread summed_{image_, AccessCounts::kSummedThreads, 0, 0, {}};
  uint64_t accesses_ = 0;  // These two are of counted accesses.
  uint64_t touches_ = 0;
  uint64_t sample_window_ = 0;  // the start of the present or the next one, in touches
  EpochBuilder builder_;
};

Condenser::Condenser(const Catalog& catalog, const MemoryConfig& config, uint32_t input)
    : catalog_(catalog), config_(config), input_(input) {}

Condenser::~Condenser() = default;

void Condenser::condense(const AccessLog& log, EpochBatch& out) {
  out.clear();
  batch_ = &out;
  size_t first = 0;
  const PathId* paths = log.paths.data();
  const uint16_t* path_starts = log.path_starts.data();
  const OwnerEvent* allocations = log.allocations.data();
  for (const AccessLog::Step& step : log.steps) {
    std::unique_ptr<Image>& image = images_[step.image];
    if (!image) image = std::make_unique<Image>(*this, step.image);
    if (std::exchange(last_image_, step.image) != step.image) image->resume();
    const auto take = [&]<class What>(const What& what) {
      if constexpr (std::is_same_v<What, AccessLog::Stretch>) {
        const size_t starts = what.paths > 0 ? what.paths + AccessBatch::kSparePathStarts : 0;
        image->take(AccessBatch{.thread = what.thread,
                                .counted = what.counted,
                                .instructions = what.instructions,
                                .time = what.time,
                                .addresses = {log.addresses.data() + first, what.size},
                                .sites = {log.sites.data() + first, what.size},
                                .paths = {paths, what.paths},
                                .path_starts = {path_starts, starts},
                                .allocations = {allocations, what.allocations},
                                .sizes = {log.sizes.data() + first, what.size},
                                .locks = what.locks,
                                .may_share = what.may_share});
        first += what.size;
        paths += what.paths;
        path_starts += starts;
        allocations += what.allocations;
      } else {
        image->take(what);
      }
    };
    std::visit(take, step.what);
    if (std::holds_alternative<AccessLog::Finish>(step.what)) images_.erase(step.image);
  }
  out.site_count = catalog_.site_count();
}

void Condenser::put_counts(MemoryCounts& out) {
  std::vector<uint64_t> reads = std::move(accesses_);
  std::vector<uint64_t> writes(reads.size());
  for (SiteId site = 1; site < reads.size(); site += 2)
    writes[site] = std::exchange(reads[site], 0);
  out.sites.set("reads", 0, std::move(reads));
  out.sites.set("writes", 0, std::move(writes));
  out.accesses = std::move(counts_);
}

}  // namespace footfall
