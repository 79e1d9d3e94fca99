#include "memory/core/access_queue.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

// A log is small enough for the processor's caches, and for its visits to fit in memory even if
// every access is of the largest size so far.
constexpr size_t kFullAccesses = 8 << 10;
constexpr size_t kFullSteps = 1 << 10;
constexpr size_t kMostTouches = 512 << 10;

}  // namespace

class AccessQueue::ImageSink final : public AccessSink {
 public:
  ImageSink(AccessQueue& queue, uint32_t image) : queue_(queue), image_(image) {}

  void accept(const AccessBatch& batch) override { queue_.add_accesses(image_, batch); }
  void end_thread(ThreadId thread) override { add(AccessLog::EndThread{thread}); }
  void mark(const Mark& mark) override { add(mark); }
  void order(const Ordering& ordering) override { add(ordering); }
  void sample(const std::shared_ptr<const CodeSample>& sample) override { add(sample); }
  void remap(const Event& event) override {
    add(AccessLog::Remap{event.kind, event.values, std::string(event.text)});
  }
  void refine_with(const std::shared_ptr<OwnerFinder>& finder) override { add(finder); }
  void change_owners(const OwnerEvent& event) override {
    add(AccessLog::OwnerChange{event, std::string(event.text)});
  }
  void inherit(const AccessSink& parent, uint64_t time) override {
    add(AccessLog::Inherit{static_cast<const ImageSink&>(parent).image_, time});
  }
  void finish() override { add(AccessLog::Finish{}); }

 private:
  void add(decltype(AccessLog::Step::what) what) { queue_.add_step({image_, std::move(what)}); }

  AccessQueue& queue_;
  uint32_t image_;
};

AccessQueue::AccessQueue(const Catalog& catalog, const MemoryConfig& config, AccessLogSink& logs)
    : catalog_(catalog),
      cache_line_bytes_(config.cache_line_bytes),
      logs_(logs),
      full_size_(kFullAccesses) {
  start_log();
}

std::unique_ptr<AccessSink> AccessQueue::begin_image(const ImageInfo& image) {
  add_step({images_, AccessLog::Begin{image}});
  return std::make_unique<ImageSink>(*this, images_++);
}

void AccessQueue::start_log() {
  log_ = &logs_.current();
  log_->steps.clear();
  log_->paths.clear();
  log_->path_starts.clear();
  log_->allocations.clear();
  size_ = 0;
}

void AccessQueue::flush() {
  logs_.submit();
  start_log();
}

void AccessQueue::add_step(AccessLog::Step step) {
  log_->steps.push_back(std::move(step));
  flush_if_full();
}

void AccessQueue::flush_if_full() {
  if (size_ >= full_size_ || log_->steps.size() >= kFullSteps ||
      log_->allocations.size() >= kFullSteps)
    flush();
}

void AccessQueue::add_accesses(uint32_t image, const AccessBatch& batch) {
  for (const size_t sites = catalog_.site_count(); sizes_.size() < sites;) {
    const uint32_t size = catalog_.site(sizes_.size()).size;
    sizes_.resize(sizes_.size() + 2, size <= UINT8_MAX ? size : 0);
    full_size_ = std::min<size_t>(full_size_, kMostTouches / (size / cache_line_bytes_ + 2));
  }
  accesses_seen_ += batch.size();
  if (!batch.paths.empty()) return add_stretch(image, batch);
  for_each_thread_stretch(batch, [&](const AccessBatch& stretch) {
    size_t first = 0;
    do {
      const size_t count = std::min(stretch.size() - first, full_size_);
      add_stretch(image, stretch.slice(std::exchange(first, first + count), count));
    } while (first < stretch.size());
  });
}

void AccessQueue::add_stretch(uint32_t image, const AccessBatch& batch) {
  AccessLog& log = *log_;
  log.addresses.grow(size_ + batch.size());
  log.sites.grow(size_ + batch.size());
  std::copy(batch.addresses.begin(), batch.addresses.end(), log.addresses.data() + size_);
  std::copy(batch.sites.begin(), batch.sites.end(), log.sites.data() + size_);
  log.sizes.grow(size_ + batch.size());
  if (batch.sizes.empty()) {
    std::ranges::transform(batch.sites, log.sizes.data() + size_,
                           [sizes = sizes_.data()](SiteId site) { return sizes[site]; });
  }
  std::copy(batch.sizes.begin(), batch.sizes.end(), log.sizes.data() + size_);
  const auto append = [](auto& all, auto more) { all.insert(all.end(), more.begin(), more.end()); };
  append(log.paths, batch.paths);
  append(log.path_starts, batch.path_starts);
  append(log.allocations, batch.allocations);
  size_ += batch.size();
  log.steps.emplace_back(image, AccessLog::Stretch{batch.thread, batch.counted, batch.may_share,
                                                   batch.locks, static_cast<uint32_t>(batch.size()),
                                                   static_cast<uint32_t>(batch.paths.size()),
                                                   static_cast<uint32_t>(batch.allocations.size()),
                                                   batch.instructions, batch.time});
  flush_if_full();
}

}  // namespace footfall
