// Touches, as they travel from the source's thread to the analyses' threads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/catalog.h"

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

// Many runs, and the ends of threads and images between them. Threads and images are numbered
// from 0 over the whole analysis, in order of appearance.
struct TouchParcel {
  static constexpr size_t kCapacity = 4 * kMaxRunTouches;

  enum class Kind : uint8_t { kRun, kEndThread, kEndImage };

  struct Piece {
    Kind kind = Kind::kRun;
    bool counted = true;
    uint32_t image = 0;
    uint32_t thread = 0;
    uint32_t first_touch = 0;
    uint32_t touches = 0;
    uint32_t first_spill = 0;
    uint32_t spills = 0;
  };

  TouchRun run(const Piece& piece) const {
    return {{&lines[piece.first_touch], piece.touches},
            {&sites[piece.first_touch], piece.touches},
            {spills.data() + piece.first_spill, piece.spills}};
  }

  std::vector<Piece> pieces;
  size_t site_count = 0;  // every site in the parcel is below this
  std::vector<uint64_t> lines = std::vector<uint64_t>(kCapacity);
  std::vector<SiteId> sites = std::vector<SiteId>(kCapacity);
  std::vector<uint16_t> spills;
};

// Where full parcels go.
class ParcelOutlet {
 public:
  virtual ~ParcelOutlet() = default;
  virtual TouchParcel& current() = 0;
  virtual void submit() = 0;
};

}  // namespace footfall
