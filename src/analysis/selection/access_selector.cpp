#include "analysis/selection/access_selector.h"

#include <algorithm>

namespace footfall {

namespace {

class ImageSelector final : public AccessSink {
 public:
  ImageSelector(const Selection& selection, bool wanted, std::unique_ptr<AccessSink> next)
      : thread_(selection.thread), wanted_(wanted), parts_(selection), next_(std::move(next)) {}

  void accept(const AccessBatch& batch) override {
    if (!wanted_ || thread_.value_or(batch.thread) != batch.thread) return;
    AccessBatch rest = batch;
    do {
      const size_t count = std::min<uint64_t>(rest.sites.size(), parts_.remaining());
      if (parts_.is_simulated()) {
        next_->accept({rest.thread, rest.counted && parts_.part() == PartCounter::Part::kCounted,
                       rest.instructions, rest.addresses.first(count), rest.sites.first(count)});
      }
      parts_.advance(count);
      rest = {rest.thread, rest.counted, 0, rest.addresses.subspan(count),
              rest.sites.subspan(count)};
    } while (!rest.sites.empty());
  }

  void end_thread(ThreadId thread) override { next_->end_thread(thread); }
  void finish() override { next_->finish(); }

  bool wants_accesses() const override {
    return wanted_ && parts_.part() != PartCounter::Part::kPastLimit;
  }

 private:
  std::optional<ThreadId> thread_;
  bool wanted_;
  PartCounter parts_;
  std::unique_ptr<AccessSink> next_;
};

}  // namespace

std::unique_ptr<AccessSink> AccessSelector::begin_image(const ImageInfo& image) {
  return std::make_unique<ImageSelector>(
      selection_, selection_.pid.value_or(image.pid) == image.pid, next_.begin_image(image));
}

}  // namespace footfall
