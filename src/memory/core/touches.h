// Touches, as they travel from the source's thread to the analyses' threads.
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
  // The positions of touches whose access goes on into the next line, in this run or the next.
  std::span<const uint16_t> spills;
};

// How the touches of one run follow each other on each line. Most touches have their previous one
// inside the run; only each line's first and last need tables that cover the whole footprint.
struct RunLinks {
  // For each touch: the position of the previous one plus 1, or 0 for the line's first;
  std::span<const uint16_t> previous;
  // and the number of its access in the run, and of the previous touch's.
  std::span<const uint16_t> accesses;
  std::span<const uint16_t> previous_accesses;
  // For each distinct line, in order of appearance: the positions of its first and last touch,
  std::span<const uint16_t> firsts;
  std::span<const uint16_t> lasts;
  // 1 if any touch writes it,
  std::span<const uint8_t> written;
  // and the line itself, so that a later core need not fetch the whole run to pick these out.
  std::span<const uint64_t> lines;
};

// How far back each touch of a run reaches.
struct RunReuses {
  const uint32_t* distances = nullptr;
  // Among its own thread's touches. Null while that is the same, or if no cache would care.
  const uint32_t* own_distances = nullptr;
  const uint32_t* numbers = nullptr;  // for each distinct line, its CacheLineIndex number
};

// A line has up to 64 parts, of this many bits of address each.
constexpr unsigned part_shift(uint32_t cache_line_bytes) {
  return std::max(std::countr_zero(cache_line_bytes), 6) - 6;
}

// What only the analysis of causes needs of a run's touches.
struct RunDetails {
  static constexpr uint8_t kTlbMiss = 16;

  static constexpr uint8_t kContinued =
      64;  // as an offset: 0, in a touch that is not its access's first

  // From the source: the part of its line that each one starts in, how many more it takes, and the
  // calls that led to it.
  uint8_t* offsets;
  uint8_t* extents;
  PathId* paths;
  // From the caches: how many levels it missed, plus kTlbMiss.
  uint8_t* outcomes;

  // A bit for each.
  uint64_t parts(size_t i) const {
    return ((uint64_t{2} << extents[i] % 64) - 1) << offsets[i] % 64;
  }
};

// Many runs, and the marks and the ends of threads and images between them. Threads and images are
// numbered from 0 over the whole analysis, in order of appearance.
struct TouchParcel {
  static constexpr size_t kCapacity = 4 * kMaxRunTouches;

  enum class Kind : uint8_t { kRun, kEndThread, kEndImage, kMark };

  struct Piece {
    Kind kind = Kind::kRun;
    bool counted = true;
    uint32_t image = 0;
    uint32_t thread = 0;
    uint32_t start = 0;  // in every column but the spills
    uint32_t touches = 0;
    uint32_t distinct_lines = 0;
    uint32_t first_spill = 0;
    uint32_t spills = 0;
    SegmentId segment = 0;
    bool has_outcomes = false;
    bool has_own_distances = false;
    uint32_t image_place = 0;  // at the end of a thread: about how many images came before its own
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
  size_t site_count = 0;  // every site in the parcel is below this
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

// Where full parcels go.
class ParcelSink {
 public:
  virtual ~ParcelSink() = default;
  virtual TouchParcel& current() = 0;
  virtual void submit() = 0;
};

}  // namespace footfall
