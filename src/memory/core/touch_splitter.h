#pragma once

#include <vector>

#include "memory/core/counts.h"
#include "memory/core/touches.h"
#include "model/accesses.h"

namespace footfall {

// The first stage of the memory analyses, which runs on the source's thread. It counts accesses and
// splits them into parcels of touches. Its counts are sums, so any partition of the input works.
class TouchSplitter : public AccessConsumer {
 public:
  // `input` is the index of the input that the images come from.
  TouchSplitter(const Catalog& catalog, const MemoryConfig& config, ParcelSink& parcels,
                uint32_t input = 0);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Submits the current parcel, even if it is not full, and starts another.
  void flush();

  void put_counts(MemoryCounts& out);
  uint32_t image_count() const { return counts_.images.size(); }
  uint64_t accesses_seen() const { return accesses_seen_; }

 private:
  class ImageSink;
  struct SiteState {
    uint64_t accesses = 0;
    uint32_t last_byte = 0;  // the size less one
  };
  static constexpr size_t kStepAccesses = 1536;

  void split(const AccessBatch& batch, const TouchParcel::Piece& kind);
  void split_step(const AccessBatch& step, const TouchParcel::Piece& kind);
  void add_whole(const AccessBatch& step, size_t first, size_t end, const TouchParcel::Piece& kind);
  void add_details(const AccessBatch& step, size_t first, size_t count);
  void add_crossing(const AccessBatch& step, size_t index, const TouchParcel::Piece& kind);
  TouchParcel::Piece& run_with_room(const TouchParcel::Piece& kind);
  void add_piece(TouchParcel::Piece piece);
  void start_parcel();

  const Catalog& catalog_;
  unsigned cache_line_shift_;
  bool has_details_;
  uint32_t input_;
  ParcelSink& parcels_;
  TouchParcel* parcel_ = nullptr;
  size_t used_ = 0;                                   // touches in the parcel
  std::array<uint16_t, kStepAccesses> last_bytes_{};  // each access's size less one
  std::array<uint8_t, kStepAccesses> offsets_{};      // as in RunDetails
  std::array<uint8_t, kStepAccesses> extents_{};
  std::vector<SiteState> sites_;
  AccessCounts counts_;
  uint64_t accesses_seen_ = 0;
};

}  // namespace footfall
