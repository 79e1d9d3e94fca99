#include "selection/total_limit.h"

namespace footfall {

class TotalLimit::Sink final : public AccessSink {
 public:
  Sink(uint64_t& left, std::unique_ptr<AccessSink> next) : left_(left), next_(std::move(next)) {}

  void accept(const AccessBatch& batch) override {
    if (left_ == 0) return;
    if (!batch.counted) return next_->accept(batch);
    const size_t count = std::min<uint64_t>(batch.size(), left_);
    left_ -= count;
    next_->accept(batch.slice(0, count));
  }
  void end_thread(ThreadId thread) override { next_->end_thread(thread); }
  void finish() override { next_->finish(); }
  bool wants_accesses() const override { return left_ > 0; }

 private:
  uint64_t& left_;
  std::unique_ptr<AccessSink> next_;
};

std::unique_ptr<AccessSink> TotalLimit::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(left_, next_.begin_image(image));
}

}  // namespace footfall
