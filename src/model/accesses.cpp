#include "model/accesses.h"

#include <numeric>
#include <utility>

namespace footfall {

AccessBatch AccessBatch::slice(size_t first, size_t count) const {
  if (count == size()) return *this;
  AccessBatch part = *this;
  const auto cut = [&](auto&... columns) {
    ((columns = columns.empty() ? columns : columns.subspan(first, count)), ...);
  };
  cut(part.addresses, part.sites, part.threads, part.times, part.leads, part.misses, part.sizes);
  if (!leads.empty() || first > 0) {
    part.instructions = std::accumulate(part.leads.begin(), part.leads.end(), uint64_t{0});
  }
  return part;
}

class FlatConsumer::Sink final : public AccessSink {
 public:
  Sink(FlatConsumer& owner, ImageInfo image) : owner_(owner), image_(std::move(image)) {}

  void accept(const AccessBatch& batch) override {
    if (!batch.counted || batch.size() == 0) return;
    if (!std::exchange(has_begun_, true)) {
      ++owner_.images_;
      owner_.begin(image_);
    }
    owner_.take(batch);
  }
  void end_thread(ThreadId /*thread*/) override {}
  void finish() override {}

 private:
  FlatConsumer& owner_;
  ImageInfo image_;
  bool has_begun_ = false;
};

std::unique_ptr<AccessSink> FlatConsumer::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*this, image);
}

const uint32_t* SiteSizes::current() {
  for (size_t site = sizes_.size(), end = catalog_.site_count(); site < end; ++site) {
    sizes_.push_back(catalog_.site(site).size);
  }
  return sizes_.data();
}

}  // namespace footfall
