#pragma once

#include "model/accesses.h"
#include "selection/selection.h"

namespace footfall {

// Selects from a source that has only accesses. Such a source has no markers or calls, so
// `start_paused` and `functions` are ignored, and the caller must reject those options.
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
