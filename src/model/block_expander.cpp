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
      if (size_ >= AccessColumns::kFull) flush();
    }
  }

  void set_stack(std::span<const Frame> /*frames*/) override {}

 private:
  // Returns the first record that did not fit in the batch.
  template <class AnyIsa>
  const uint64_t* fill(AnyIsa isa, const uint64_t* record, const uint64_t* end) {
    const std::span<const AccessGroup> firsts = firsts_.span();
    size_t size = size_;
    uint64_t instructions = 0;
    // No record that starts before this can be short and reach beyond the end.
    const uint64_t* const stop = end - std::min<size_t>(end - record, AccessGroup::kShortWords - 1);
    while (record != end && size < AccessColumns::kFull) {
      __builtin_prefetch(record + kPrefetchWords);
      const uint64_t header = *record;
      const size_t words = leading_words(record);
      const uint64_t id = record_block(header);
      if (record < stop && id < firsts.size() && firsts[id].short_header == header) [[likely]] {
        firsts[id].expand_short(isa, record, firsts[id].accesses, columns_, size);
      } else {
        expand(isa, entry_for(firsts, record, end), record, record < stop, size);
      }
      instructions += firsts[id].retired;
      size += firsts[id].accesses;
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
  return std::make_unique<PlainExpander>(next_, image, static_cast<const PlainExpander*>(parent),
                                         catalog_);
}

}  // namespace footfall
