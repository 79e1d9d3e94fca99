#include "model/block_expander.h"

#include "model/image_expander.h"

namespace footfall {

namespace {

class PlainExpander final : public ImageExpander {
 public:
  using ImageExpander::ImageExpander;

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      with_best_isa([&](auto isa) { record = fill(isa, record, end); });
      if (size_ >= kBatchAccesses) flush();
    }
  }

  void set_stack(std::span<const Frame> /*frames*/) override {}

 private:
  // Returns the first record that did not fit in the batch.
  template <class AnyIsa>
  const uint64_t* fill(AnyIsa isa, const uint64_t* record, const uint64_t* end) {
    const std::span<const AccessGroup> firsts = firsts_;
    size_t size = size_;
    uint64_t instructions = 0;
    while (record != end && size < kBatchAccesses) {
      __builtin_prefetch(record + kPrefetchWords);
      const AccessGroup& first = entry_for(firsts, record, end);
      const size_t words = record_words(*record);
      const size_t accesses = first.accesses;
      instructions += first.retired;
      if (first.is_short() && end - record >= ptrdiff_t{AccessGroup::kShortWords}) [[likely]] {
        first.expand_short(isa, record, &addresses_[size], &sites_[size]);
      } else {
        expand(first, record, size);
      }
      size += accesses;
      record += words;
    }
    size_ = size;
    batch_.instructions += instructions;
    return record;
  }
};

}  // namespace

std::unique_ptr<ExecutionSink> BlockExpander::begin_image(const ImageInfo& image,
                                                          ExecutionSink* parent) {
  return std::make_unique<PlainExpander>(next_, image, static_cast<const PlainExpander*>(parent));
}

}  // namespace footfall
