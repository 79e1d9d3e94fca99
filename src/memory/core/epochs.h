// What the memory analyses take in place of accesses. docs/architecture.md explains the design.
//
// A touch is the part of an access in one cache line. An epoch is a short stretch of one thread's
// touches, and a visit stands for all of its touches of one cache line. Only the first touch of a
// visit can miss, or be far from the last touch of its line. So most analyses need only the visits,
// which are a few touches in a hundred.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/zeroed_array.h"
#include "memory/core/mappings.h"
#include "model/accesses.h"
#include "model/count_table.h"

namespace footfall {

// An epoch ends before it would exceed these, or bring more lines or pages to one set of the first
// cache or the TLB than the set has ways.
constexpr size_t kMaxEpochTouches = UINT16_MAX;
constexpr size_t kMaxEpochVisits = 256;
// A thread's counted accesses are cut into blocks, and the blocks into laps. An epoch lies within
// one lap. A short epoch lies within one block if it is counted, and has fewer touches.
constexpr unsigned kBlockBits = 12;
constexpr size_t kBlockAccesses = size_t{1} << kBlockBits;
constexpr size_t kLapBlocks = 8;
constexpr size_t kLapAccesses = kLapBlocks * kBlockAccesses;
constexpr size_t kMaxShortEpochTouches = 2 * kBlockAccesses;

// Returns which block of its lap holds the access that comes after so many.
constexpr unsigned block_in_lap(uint64_t accesses) {
  return accesses / kBlockAccesses % kLapBlocks;
}

// What one outcome that may well be wrong adds to the metric "doubtful_outcomes".
constexpr uint64_t kWholeDoubt = 64;

// The reuse distance of a first touch.
constexpr uint32_t kColdDistance = UINT32_MAX;

// A cache line is divided into at most 64 parts. Returns log2 of the size of a part in bytes.
constexpr unsigned part_shift(uint32_t cache_line_bytes) {
  return std::max(std::countr_zero(cache_line_bytes), 6) - 6;
}

// Every column of visits has room for this count, so a vector loop over one needs no scalar end.
constexpr size_t padded(size_t visits) { return (visits + 31) & ~size_t{31}; }

// The visits of one epoch, as columns in the order of their first touches.
struct Visits {
  size_t count = 0;
  const uint64_t* lines = nullptr;
  const uint64_t* parts = nullptr;   // a bit for each part that it used, if causes are wanted
  const SiteId* sites = nullptr;     // of its first touch
  const PathId* paths = nullptr;     // likewise, if causes are wanted
  const uint16_t* firsts = nullptr;  // the positions of its first and last touch in the epoch
  const uint16_t* lasts = nullptr;
  const uint16_t* page_shifts = nullptr;  // log2 of the cache lines in its page
  const uint16_t* writes = nullptr;       // 1 if any of its touches does
  // A bit for each block of the lap in which it has a touch, if the epoch has several blocks.
  const uint8_t* blocks = nullptr;
};

// The storage of those columns, for the epochs of a batch one after another.
struct VisitColumns {
  void grow(size_t size) {
    if (size <= lines.size()) return;
    const auto grow_each = [size](auto&... columns) { (columns.grow(2 * size), ...); };
    grow_each(lines, parts, sites, paths, firsts, lasts, page_shifts, writes, blocks);
  }

  ZeroedArray<uint64_t> lines;
  ZeroedArray<uint64_t> parts;
  ZeroedArray<SiteId> sites;
  ZeroedArray<PathId> paths;
  ZeroedArray<uint16_t> firsts;
  ZeroedArray<uint16_t> lasts;
  ZeroedArray<uint16_t> page_shifts;
  ZeroedArray<uint16_t> writes;
  ZeroedArray<uint8_t> blocks;
};

// A visit's writes between two changes of its thread's locks, or its reads there if it has no
// writes. False sharing is judged from these.
struct Traffic {
  uint64_t parts = 0;
  uint64_t shared_line = 0;  // It names the line in all processes, or is 0 in private memory.
  HeldLocks locks{};
  SiteId site = 0;  // of the last of them
  uint16_t count = 0;
  uint16_t visit = 0;  // its index in the epoch
};

// Threads and images are numbered from 0 over the whole analysis, in order of appearance.
struct Epoch {
  uint32_t image = 0;
  uint32_t thread = 0;
  ThreadId tid = 0;
  bool counted = true;
  bool has_traffic = false;
  bool has_links = false;        // Short reuse distances and small windows need them.
  uint64_t time = 0;             // as in AccessBatch
  uint64_t accesses_before = 0;  // the thread's counted ones
  uint32_t touches = 0;
  uint32_t visits = 0;
  uint32_t spills = 0;
  uint32_t further_owners = 0;
  uint32_t traffic = 0;
  uint32_t further_blocks = 0;  // those after its first, of which the last may be empty
  // Where its parts start in the batch's columns.
  uint32_t first_visit = 0;
  uint32_t first_link = 0;
  uint32_t first_spill = 0;
  uint32_t first_further_owner = 0;
  uint32_t first_traffic = 0;

  // An access that continues in the next epoch belongs to that one.
  uint32_t accesses() const { return touches - spills; }
  // Traffic hides a visit's reads if it has a write, and a warm-up's pace is needed without delay.
  // Links must have no say in this, or predicted times would depend on the outputs.
  bool must_be_short() const { return has_traffic || !counted; }
};

struct ThreadEnd {
  uint32_t image = 0;
  uint32_t thread = 0;
  ThreadId tid = 0;
  uint32_t image_place = 0;  // roughly how many images precede this one
  // The ended thread, which may be this one, that now loses its row to the sum of such threads.
  std::optional<uint32_t> summed{};
};

struct ImageEnd {
  uint32_t image = 0;
};

struct ThreadMark {
  uint32_t image = 0;
  uint32_t thread = 0;
  Mark mark;
};

struct ImageOrdering {
  uint32_t image = 0;
  Ordering ordering;
};

struct ImagePageChange {
  uint32_t image = 0;
  PageChange change;
};

// As EventKind::kFaultsDue.
struct ImageFaultsDue {
  uint32_t image = 0;
  uint64_t count = 0;
  bool are_steady = false;
};

struct ImageSample {
  uint32_t image = 0;
  std::shared_ptr<const CodeSample> sample;
};

// An object that has used a cache line after another one had, within one visit.
struct FurtherOwner {
  uint32_t visit = 0;  // its index in the epoch
  ObjectId object = 0;
};

// An access in one of the short windows in which patterns are judged.
struct SampledAccess {
  uint32_t image = 0;
  SiteId site = 0;
  uint64_t address = 0;
  uint64_t window = 0;  // the number of counted touches before the window
};

// Epochs, and what happens between them, in recorded order.
struct EpochBatch {
  using Step = std::variant<Epoch, ThreadEnd, ImageEnd, ThreadMark, ImageOrdering, ImagePageChange,
                            ImageFaultsDue, ImageSample>;

  void clear() {
    steps.clear();
    visit_count = link_count = traffic_count = 0;
    spills.clear();
    further_owners.clear();
    samples.clear();
  }

  // What a column by visit needs, since vector code goes beyond the last.
  size_t visit_room() const { return visit_count + 64; }

  Visits visits_of(const Epoch& epoch) const {
    const size_t at = epoch.first_visit;
    return {epoch.visits,       &visits.lines[at],  &visits.parts[at], &visits.sites[at],
            &visits.paths[at],  &visits.firsts[at], &visits.lasts[at], &visits.page_shifts[at],
            &visits.writes[at], &visits.blocks[at]};
  }
  std::span<const uint16_t> links_of(const Epoch& epoch) const {
    return {&links[epoch.first_link], epoch.touches};
  }
  std::span<const uint16_t> spills_of(const Epoch& epoch) const {
    return std::span(spills).subspan(epoch.first_spill, epoch.spills);
  }
  std::span<const Traffic> traffic_of(const Epoch& epoch) const {
    return traffic.span().subspan(epoch.first_traffic, epoch.traffic);
  }
  std::span<const FurtherOwner> further_owners_of(const Epoch& epoch) const {
    return std::span(further_owners).subspan(epoch.first_further_owner, epoch.further_owners);
  }

  // Gives each step to those of `handlers` that take its type.
  template <class... Handlers>
  void for_each_step(Handlers... handlers) const {
    const auto offer = [](const auto& step, auto& handler) {
      if constexpr (std::is_invocable_v<decltype(handler), decltype(step)>) handler(step);
    };
    for (const Step& any : steps)
      std::visit([&](const auto& step) { (offer(step, handlers), ...); }, any);
  }

  std::vector<Step> steps;
  size_t site_count = 0;  // Every site id in the batch is less than this.
  size_t path_count = 1;  // likewise
  size_t visit_count = 0;
  size_t link_count = 0;
  size_t traffic_count = 0;
  VisitColumns visits;
  ZeroedArray<Traffic> traffic;
  // For each touch, 1 plus the position of the previous touch of its visit, or 0 if there is none.
  ZeroedArray<uint16_t> links;
  // The positions of the touches whose access continues in the next touch, where there are links.
  std::vector<uint16_t> spills;
  std::vector<FurtherOwner> further_owners;
  // These need no order among the steps, but must be taken before their image ends.
  std::vector<SampledAccess> samples;
};

// What the locality analyses find out about each visit of a batch.
struct VisitReuses {
  ZeroedArray<uint32_t>
      numbers;  // An image's cache lines are numbered from 0, in order of first touch.
  ZeroedArray<uint32_t> distances;
  // These are among the thread's own touches, and are exact up to the largest private cache.
  ZeroedArray<uint32_t> own_distances;
};

// What the caches did with each visit of a batch.
struct VisitOutcomes {
  static constexpr uint8_t kTlbMiss = 16;

  // The number of levels that it missed, plus kTlbMiss for a miss in the TLB.
  ZeroedArray<uint8_t> misses;
  // A bit for each level that it missed because another thread had written the line.
  ZeroedArray<uint8_t> coherence;
  // These bits, plus the number of levels through which it has pushed a write-back.
  static constexpr uint8_t kPageFault = 16;
  static constexpr uint8_t kRefault = 32;
  // In a sample, that need not follow from whether the epoch is counted.
  static constexpr uint8_t kFaultIsCounted = 64;
  // The outcome in the last cache is presumed, after a gap. A miss there then has no known cause,
  // and for a hit the distance is on the wrong side of the cache's usable size.
  static constexpr uint8_t kDistanceMisleads = 128;
  ZeroedArray<uint8_t> effects;
  // Which of the first cache's entries holds the line.
  ZeroedArray<uint32_t> places;
};

// One site's stall in one process image.
struct SiteStall {
  SiteId site = 0;
  CountRow counts;
  std::array<double, 2> factors{};  // as in VisitStall
};

// A visit's stall is `fault_ns`, plus `estimate_ns` times the factor of its site and kind.
struct VisitStall {
  struct Sums {
    std::array<double, 2> estimates{};  // outside streams, and in them
    double fault_ns = 0;

    bool operator==(const Sums&) const = default;
    void add(const VisitStall& stall) {
      estimates[stall.is_stream ? 1 : 0] += stall.estimate_ns;
      fault_ns += stall.fault_ns;
    }
    void add_change(const Sums& before, const Sums& after) {
      for (const size_t kind : {0, 1})
        estimates[kind] += after.estimates[kind] - before.estimates[kind];
      fault_ns += after.fault_ns - before.fault_ns;
    }
    uint64_t ns(const std::array<double, 2>& factors) const {
      return std::llround(estimates[0] * factors[0] + estimates[1] * factors[1] + fault_ns);
    }
  };

  float estimate_ns = 0;
  float fault_ns = 0;
  bool is_stream = false;
};

// What the time model has found out about a batch.
struct BatchStalls {
  ZeroedArray<VisitStall> visits;  // only of those that missed, once their image has had a mark
  std::map<uint32_t, std::vector<SiteStall>> ended_images;  // Each list is sorted by site.
};

}  // namespace footfall
