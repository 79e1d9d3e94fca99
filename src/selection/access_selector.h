#pragma once

#include "model/accesses.h"
#include "selection/selection.h"

namespace footfall {

// Selects from a source that has accesses alone. With no markers or calls to go by, it ignores
// `start_paused` and `functions`: the caller must refuse those.
class AccessSelector : public AccessConsumer {
 public:
  AccessSelector(Selection selection, AccessConsumer& next)
      : selection_(std::move(selection)), next_(next) {}

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

 private:
  Selection selection_;
  AccessConsumer& next_;
};

}  // namespace footfall
