// A touch is the part of an access in one cache line. Analysis threads receive touches in parcels.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/accesses.h"

namespace footfall {

// A position in a run, plus one, fits in 12 bits.
constexpr size_t kMaxRunTouches = 4095;

// Consecutive touches of one thread.
struct TouchRun {
  std::span<const uint64_t> lines;
  std::span<const SiteId> sites;
  // The positions of touches whose access continues in the next touch, in this run or the next.
  std::span<const uint16_t> spills;
};

// Links the touches of one run that share a cache line. Most touches have a predecessor in the run;
// only each cache line's first and last touch need tables that cover the whole footprint.
struct RunLinks {
  // For each touch, 1 plus the position of the previous touch of its cache line, or 0 if none.
  std::span<const uint16_t> previous;
  // For each touch, the index in the run of its access, and of the previous touch's access.
  std::span<const uint16_t> accesses;
  std::span<const uint16_t> previous_accesses;
  // For each distinct cache line, in order of appearance, the positions of its first and last
  // touch.
  std::span<const uint16_t> firsts;
  std::span<const uint16_t> lasts;
  // For each distinct cache line, 1 if any touch writes it.
  std::span<const uint8_t> written;
  // The distinct cache lines, copied so that later stages need not read the whole run for them.
  std::span<const uint64_t> lines;
};

// The reuse distances of a run's touches.
struct RunReuses {
  const uint32_t* distances = nullptr;
  // Distances among the thread's own touches. Null if they equal `distances` or are not needed.
  const uint32_t* own_distances = nullptr;
  const uint32_t* numbers = nullptr;  // each distinct cache line's CacheLineIndex number
};

// A cache line is divided into at most 64 parts. Returns log2 of the size of a part in bytes.
constexpr unsigned part_shift(uint32_t cache_line_bytes) {
  return std::max(std::countr_zero(cache_line_bytes), 6) - 6;
}

// The per-touch columns that only the cause analysis needs.
struct RunDetails {
  static constexpr uint8_t kTlbMiss = 16;
  // The offset of a touch that continues an access from the previous cache line. It means part 0.
  static constexpr uint8_t kContinued = 64;

  // TouchSplitter writes, for each touch, the part of the cache line in which it starts, the number
  // of further parts that it covers, and its call path.
  uint8_t* offsets;
  uint8_t* extents;
  PathId* paths;
  // CacheAnalysis writes the number of levels that each touch missed, plus kTlbMiss for a TLB miss.
  uint8_t* outcomes;

  // Returns a mask of the parts of the cache line that touch `i` covers.
  uint64_t parts(size_t i) const {
    return ((uint64_t{2} << extents[i] % 64) - 1) << offsets[i] % 64;
  }
};

// A batch of runs, interleaved with marks and with the ends of threads and images. Threads and
// images are numbered from 0 over the whole analysis, in order of appearance.
struct TouchParcel {
  static constexpr size_t kCapacity = 4 * kMaxRunTouches;

  enum class Kind : uint8_t { kRun, kEndThread, kEndImage, kMark };

  struct Piece {
    Kind kind = Kind::kRun;
    bool counted = true;
    uint32_t image = 0;
    uint32_t thread = 0;
    uint32_t start = 0;  // index into every column except `spills`
    uint32_t touches = 0;
    uint32_t distinct_lines = 0;
    uint32_t first_spill = 0;
    uint32_t spills = 0;
    SegmentId segment = 0;
    bool has_outcomes = false;
    bool has_own_distances = false;
    uint32_t image_place = 0;  // for kEndThread: roughly how many images precede this one
    Mark mark{};
  };

  template <class T>
  struct Column : std::vector<T> {
    Column() : std::vector<T>(kCapacity) {}
  };

  TouchRun run(const Piece& piece) const {
    return {{&lines[piece.start], piece.touches},
            {&sites[piece.start], piece.touches},
            {spills.data() + piece.first_spill, piece.spills}};
  }

  RunLinks links(const Piece& piece) const {
    return {{&previous[piece.start], piece.touches},
            {&accesses[piece.start], piece.touches},
            {&previous_accesses[piece.start], piece.touches},
            {&firsts[piece.start], piece.distinct_lines},
            {&lasts[piece.start], piece.distinct_lines},
            {&written[piece.start], piece.distinct_lines},
            {&distinct_lines[piece.start], piece.distinct_lines}};
  }

  RunReuses reuses(const Piece& piece) const {
    return {&distances[piece.start],
            piece.has_own_distances ? &own_distances[piece.start] : nullptr, &numbers[piece.start]};
  }

  struct DetailColumns {
    template <class T>
    using Padded = std::array<T, kCapacity + 64>;

    Padded<uint8_t> offsets, extents;
    Padded<PathId> paths;
  };

  RunDetails details(const Piece& piece) {
    DetailColumns& all = *detail_columns;
    const size_t at = piece.start;
    return {&all.offsets[at], &all.extents[at], &all.paths[at], &outcomes[at]};
  }

  std::vector<Piece> pieces;
  size_t site_count = 0;  // every site id in the parcel is less than this
  Column<uint64_t> lines;
  Column<SiteId> sites;
  std::vector<uint16_t> spills;
  Column<uint16_t> previous;
  Column<uint16_t> accesses;
  Column<uint16_t> previous_accesses;
  Column<uint16_t> firsts;
  Column<uint16_t> lasts;
  Column<uint8_t> written;
  Column<uint64_t> distinct_lines;
  Column<uint32_t> distances;
  std::vector<uint32_t> own_distances;
  Column<uint32_t> numbers;
  std::vector<uint8_t> outcomes = std::vector<uint8_t>(kCapacity + 64);  // as in RunDetails
  std::unique_ptr<DetailColumns> detail_columns;  // only if causes are wanted
};

// Supplies the parcel to fill, and receives it when it is full.
class ParcelSink {
 public:
  virtual ~ParcelSink() = default;
  virtual TouchParcel& current() = 0;
  virtual void submit() = 0;
};

}  // namespace footfall
