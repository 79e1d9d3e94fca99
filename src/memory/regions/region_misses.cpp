#include "memory/regions/region_misses.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace footfall {

namespace {

// A call into libfootfall reads a pointer, pushes a return address and reads a pointer in a stub.
constexpr size_t kMaxLibraryCallAccesses = 3;
// Maps a cache line number divided by 64 to a bitmap of those 64 cache lines.
using CacheLineSet = boost::unordered_flat_map<uint64_t, uint64_t>;

// What one image has done in one region.
struct RegionUse {
  CacheLineSet lines;
  boost::unordered_flat_map<SiteId, VisitStall::Sums> stalls;
};

}  // namespace

struct RegionMisses::FirstTouch {
  uint64_t time;  // in the touches of its thread that count here
  uint64_t line;
  uint8_t outcome;
  SiteId site;
  VisitStall stall;
};

struct RegionMisses::Thread {
  struct Open {
    uint32_t region;
    RegionUse* use;
    Outcomes start;
  };

  Outcomes outcomes{};
  bool is_in_library = false;
  uint64_t touches = 0;
  std::vector<FirstTouch> held;  // The latest are held back, since a mark may discard them.
  std::vector<Open> open;
};

struct RegionMisses::Image {
  std::map<uint32_t, Thread> threads;  // only threads that have had a mark
  std::map<uint32_t, RegionUse> uses;  // by region
};

uint64_t Outcomes::misses(const MemoryConfig& config, size_t level, bool writes) const {
  uint64_t sum = 0;
  for (size_t outcome = 0; outcome < size(); ++outcome) {
    const bool is_miss = level < config.caches.size() ? outcome % VisitOutcomes::kTlbMiss > level
                                                      : outcome >= VisitOutcomes::kTlbMiss;
    if (is_miss) sum += (*this)[outcome][writes ? 1 : 0];
  }
  return sum;
}

RegionMisses::RegionMisses(const MemoryConfig& config)
    : has_stalls_(config.explains),
      touches_per_pointer_(std::max<size_t>(sizeof(uint64_t) / config.cache_line_bytes, 1)) {}

RegionMisses::~RegionMisses() = default;

void RegionMisses::add(const EpochBatch& batch, const VisitOutcomes& outcomes,
                       const BatchStalls& stalls) {
  batch.for_each_step(
      [&](const ThreadMark& mark) {
        std::unique_ptr<Image>& image = images_[mark.image];
        if (!image) image = std::make_unique<Image>();
        apply_mark(mark.mark, *image, image->threads[mark.thread]);
      },
      [&](const Epoch& epoch) {
        const auto image = images_.find(epoch.image);
        if (image == images_.end() || !epoch.counted) return;
        const auto thread = image->second->threads.find(epoch.thread);
        if (thread == image->second->threads.end() || thread->second.is_in_library) return;
        add_epoch(epoch, batch.visits_of(epoch), &outcomes.misses[epoch.first_visit],
                  has_stalls_ ? &stalls.visits[epoch.first_visit] : nullptr, thread->second);
      },
      [&](const ThreadEnd& end) {
        if (const auto image = images_.find(end.image); image != images_.end())
          image->second->threads.erase(end.thread);
      },
      [&](const ImageEnd& end) {
        const auto image = images_.extract(end.image);
        if (image && has_stalls_) end_image(*image.mapped(), stalls.ended_images.at(end.image));
      });
}

void RegionMisses::end_image(const Image& image, std::span<const SiteStall> stalls) {
  for (const auto& [region, use] : image.uses) {
    for (const auto& [site, sums] : use.stalls)
      regions_[region].stall_ns +=
          sums.ns(std::ranges::lower_bound(stalls, site, {}, &SiteStall::site)->factors);
  }
}

void RegionMisses::count(Thread& thread, const FirstTouch& touch) {
  ++thread.outcomes[touch.outcome][is_write(touch.site) ? 1 : 0];
  for (const Thread::Open& open : thread.open) {
    if (has_stalls_ && touch.outcome != 0) open.use->stalls[touch.site].add(touch.stall);
    uint64_t& bits = open.use->lines[touch.line / 64];
    regions_[open.region].footprint_lines += ~bits >> touch.line % 64 & 1;
    bits |= uint64_t{1} << touch.line % 64;
  }
}

// Counts what is held, except for what lies in that many of the thread's latest touches.
void RegionMisses::count_held(Thread& thread, uint64_t touches_left) {
  std::erase_if(thread.held, [&](const FirstTouch& touch) {
    const bool is_due = touch.time + touches_left < thread.touches;
    if (is_due) count(thread, touch);
    return is_due;
  });
}

void RegionMisses::add_epoch(const Epoch& epoch, const Visits& visits, const uint8_t* outcomes,
                             const VisitStall* stalls, Thread& thread) {
  const size_t max_held = kMaxLibraryCallAccesses * touches_per_pointer_;
  for (size_t k = 0; k < visits.count; ++k) {
    const FirstTouch touch{thread.touches + visits.firsts[k], visits.lines[k], outcomes[k],
                           visits.sites[k], has_stalls_ ? stalls[k] : VisitStall{}};
    visits.firsts[k] + max_held < epoch.touches ? count(thread, touch)
                                                : thread.held.push_back(touch);
  }
  thread.touches += epoch.touches;
  count_held(thread, max_held);
}

void RegionMisses::apply_mark(const Mark& mark, Image& image, Thread& thread) {
  using enum Mark::Kind;
  const size_t discarded = mark.kind == kEnterLibrary ? mark.value * touches_per_pointer_ : 0;
  count_held(thread, discarded);
  thread.held.clear();
  if (mark.kind == kEnterLibrary || mark.kind == kLeaveLibrary) {
    thread.is_in_library = mark.kind == kEnterLibrary;
  } else if (mark.kind == kRead) {
    last_read_ = thread.outcomes;
  } else if (mark.kind == kBegin) {
    if (mark.value >= regions_.size()) regions_.resize(mark.value + size_t{1});
    thread.open.push_back({mark.value, &image.uses[mark.value], thread.outcomes});
  } else if (const auto open = std::ranges::find(thread.open, mark.value, &Thread::Open::region);
             open != thread.open.end()) {
    Outcomes& sums = regions_[mark.value].outcomes;
    for (size_t outcome = 0; outcome < sums.size(); ++outcome) {
      for (const size_t writes : {0, 1})
        sums[outcome][writes] += thread.outcomes[outcome][writes] - open->start[outcome][writes];
    }
    thread.open.erase(open);
  }
}

}  // namespace footfall
