#include "memory/regions/region_misses.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/isa.h"

namespace footfall {

namespace {

// A call into libfootfall reads a pointer, pushes a return address and reads a pointer in a stub.
constexpr size_t kMaxLibraryCallAccesses = 3;
// Maps a cache line number divided by 64 to a bitmap of those 64 cache lines.
using CacheLineSet = boost::unordered_flat_map<uint64_t, uint64_t>;

}  // namespace

struct RegionMisses::Touch {
  uint64_t line;
  uint8_t outcome;
  bool writes;
};

struct RegionMisses::Thread {
  struct Open {
    uint32_t region;
    CacheLineSet* lines;
    Outcomes start;
  };

  Outcomes outcomes{};
  bool is_in_library = false;
  std::vector<Touch> held;  // the latest touches, held back since a mark may discard them
  std::vector<Open> open;
};

struct RegionMisses::Image {
  std::map<uint32_t, Thread> threads;      // only threads that have had a mark
  std::map<uint32_t, CacheLineSet> lines;  // by region
};

uint64_t Outcomes::misses(const MemoryConfig& config, size_t level, bool writes) const {
  uint64_t sum = 0;
  for (size_t outcome = 0; outcome < size(); ++outcome) {
    const bool is_miss = level < config.caches.size() ? outcome % RunDetails::kTlbMiss > level
                                                      : outcome >= RunDetails::kTlbMiss;
    if (is_miss) sum += (*this)[outcome][writes ? 1 : 0];
  }
  return sum;
}

RegionMisses::RegionMisses(const MemoryConfig& config)
    : touches_per_pointer_(std::max<size_t>(sizeof(uint64_t) / config.cache_line_bytes, 1)) {}

RegionMisses::~RegionMisses() = default;

void RegionMisses::fold(const TouchParcel& parcel) {
  using enum TouchParcel::Kind;
  for (const TouchParcel::Piece& piece : parcel.pieces) {
    if (piece.kind == kMark) {
      std::unique_ptr<Image>& image = images_[piece.image];
      if (!image) image = std::make_unique<Image>();
      apply_mark(piece.mark, *image, image->threads[piece.thread]);
      continue;
    }
    const auto image = images_.find(piece.image);
    if (image == images_.end()) continue;
    std::map<uint32_t, Thread>& threads = image->second->threads;
    if (piece.kind == kEndImage) {
      images_.erase(image);
    } else if (piece.kind == kEndThread) {
      threads.erase(piece.thread);
    } else if (const auto thread = threads.find(piece.thread); thread != threads.end()) {
      if (piece.counted && !thread->second.is_in_library) add_run(parcel, piece, thread->second);
    }
  }
}

void RegionMisses::add_to_footprints(Thread& thread, uint64_t line) {
  for (const Thread::Open& open : thread.open) {
    uint64_t& bits = (*open.lines)[line / 64];
    regions_[open.region].footprint_lines += ~bits >> line % 64 & 1;
    bits |= uint64_t{1} << line % 64;
  }
}

void RegionMisses::count_held(Thread& thread, size_t touches) {
  for (const Touch& touch : std::span(thread.held).first(touches)) {
    ++thread.outcomes[touch.outcome][touch.writes ? 1 : 0];
    add_to_footprints(thread, touch.line);
  }
  thread.held.erase(thread.held.begin(), thread.held.begin() + static_cast<ptrdiff_t>(touches));
}

void RegionMisses::add_run(const TouchParcel& parcel, const TouchParcel::Piece& piece,
                           Thread& thread) {
  const TouchRun run = parcel.run(piece);
  const uint8_t* const outcomes = &parcel.outcomes[piece.start];
  const size_t max_held = kMaxLibraryCallAccesses * touches_per_pointer_;
  const size_t body = piece.touches - std::min<size_t>(piece.touches, max_held);
  for_each_above(outcomes, body, 0,
                 [&](size_t i) { ++thread.outcomes[outcomes[i]][run.sites[i] & 1]; });
  if (!thread.open.empty()) {
    const RunLinks links = parcel.links(piece);
    for (size_t k = 0; k < links.firsts.size() && links.firsts[k] < body; ++k)
      add_to_footprints(thread, links.lines[k]);
  }
  for (size_t i = body; i < piece.touches; ++i)
    thread.held.push_back({run.lines[i], outcomes[i], is_write(run.sites[i])});
  count_held(thread, thread.held.size() - std::min(thread.held.size(), max_held));
}

void RegionMisses::apply_mark(const Mark& mark, Image& image, Thread& thread) {
  using enum Mark::Kind;
  const size_t discarded = mark.kind == kEnterLibrary ? mark.value * touches_per_pointer_ : 0;
  count_held(thread, thread.held.size() - std::min(thread.held.size(), discarded));
  thread.held.clear();
  if (mark.kind == kEnterLibrary || mark.kind == kLeaveLibrary) {
    thread.is_in_library = mark.kind == kEnterLibrary;
  } else if (mark.kind == kRead) {
    last_read_ = thread.outcomes;
  } else if (mark.kind == kBegin) {
    if (mark.value >= regions_.size()) regions_.resize(mark.value + size_t{1});
    thread.open.push_back({mark.value, &image.lines[mark.value], thread.outcomes});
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
