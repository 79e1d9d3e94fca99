#pragma once

#include <memory>

#include "model/accesses.h"

namespace footfall {

// Runs `next` and its sinks on a thread of their own, so that reading and writing share two cores.
// Of the catalog they may use only the sites. What they throw comes out of a later call here.
class AsyncConsumer final : public AccessConsumer {
 public:
  explicit AsyncConsumer(AccessConsumer& next);
  ~AsyncConsumer() override;

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Waits until `next` has been given everything.
  void finish();

 private:
  class Sink;
  class Queue;

  std::unique_ptr<Queue> queue_;
};

}  // namespace footfall
