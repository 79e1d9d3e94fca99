#include "selection/access_selector.h"

#include <algorithm>

namespace footfall {

namespace {

class ImageSelector final : public AccessSink {
 public:
  ImageSelector(const Selection& selection, bool wanted, std::unique_ptr<AccessSink> next)
      : thread_(selection.thread), wanted_(wanted), parts_(selection), next_(std::move(next)) {}

  void accept(const AccessBatch& batch) override {
    if (!wanted_) return;
    if (!thread_) return select_parts(batch);
    for_each_thread_stretch(batch, [this](const AccessBatch& stretch) {
      if (stretch.thread == thread_) select_parts(stretch);
    });
  }

  void end_thread(ThreadId thread) override { next_->end_thread(thread); }
  void finish() override { next_->finish(); }

  bool wants_accesses() const override {
    return wanted_ && parts_.part() != SelectionPhaseCounter::Part::kPastLimit;
  }

 private:
  void select_parts(const AccessBatch& batch) {
    size_t first = 0;
    do {
      const size_t count = std::min<uint64_t>(batch.size() - first, parts_.remaining());
      if (parts_.is_simulated()) {
        AccessBatch part = batch.slice(first, count);
        part.counted = batch.counted && parts_.part() == SelectionPhaseCounter::Part::kCounted;
        next_->accept(part);
      }
      parts_.advance(count);
      first += count;
    } while (first < batch.size());
  }

  std::optional<ThreadId> thread_;
  bool wanted_;
  SelectionPhaseCounter parts_;
  std::unique_ptr<AccessSink> next_;
};

}  // namespace

std::unique_ptr<AccessSink> AccessSelector::begin_image(const ImageInfo& image) {
  return std::make_unique<ImageSelector>(
      selection_, selection_.pid.value_or(image.pid) == image.pid, next_.begin_image(image));
}

}  // namespace footfall
