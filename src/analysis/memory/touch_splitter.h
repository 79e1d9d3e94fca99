#pragma once

#include <vector>

#include "analysis/memory/report.h"
#include "analysis/memory/run_linker.h"
#include "analysis/memory/touches.h"
#include "model/accesses.h"

namespace footfall {

// What can be counted without looking at addresses.
struct AccessCounts {
  struct Site {
    uint64_t accesses = 0;
    uint32_t last_byte = 0;  // the size less one
  };
  struct Thread {
    uint32_t image = 0;
    ThreadId tid = 0;
    Totals totals;  // all but the footprint
  };

  std::vector<Site> sites;
  std::vector<ImageInfo> images;
  std::vector<Thread> threads;
  bool has_instructions = false;
};

// The front of the memory analyses: counts accesses, and turns them into parcels of linked touches.
// It runs on the source's thread. Its counts are sums, so it splits in any way.
class TouchSplitter : public AccessConsumer {
 public:
  TouchSplitter(const Catalog& catalog, uint32_t line_bytes, ParcelOutlet& outlet);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Sends the last parcel, once every image has finished.
  void flush();

  const AccessCounts& counts() const { return counts_; }
  uint64_t accesses_seen() const { return accesses_seen_; }

 private:
  class ImageSink;

  void split(const AccessBatch& batch, const TouchParcel::Piece& kind);
  void split_step(std::span<const uint64_t> addresses, const SiteId* sites,
                  const TouchParcel::Piece& kind);
  void add_whole(std::span<const uint64_t> addresses, const SiteId* sites,
                 const TouchParcel::Piece& kind);
  void add_crossing(uint64_t address, SiteId site, const TouchParcel::Piece& kind);
  TouchParcel::Piece& run_with_room(const TouchParcel::Piece& kind);
  void add_piece(TouchParcel::Piece piece);
  void link_last_run();
  void start_parcel();

  const Catalog& catalog_;
  unsigned line_shift_;
  ParcelOutlet& outlet_;
  TouchParcel* parcel_ = nullptr;
  size_t used_ = 0;  // touches in the parcel
  RunLinker linker_;
  AccessCounts counts_;
  uint64_t accesses_seen_ = 0;
};

}  // namespace footfall
