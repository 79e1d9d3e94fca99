#pragma once

#include "model/accesses.h"

namespace footfall {

// Passes on the first `limit` counted accesses of all images together, for listings.
class TotalLimit : public AccessConsumer {
 public:
  TotalLimit(uint64_t limit, AccessConsumer& next) : left_(limit), next_(next) {}

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;
  bool is_reached() const { return left_ == 0; }

 private:
  class Sink;

  uint64_t left_;
  AccessConsumer& next_;
};

}  // namespace footfall
