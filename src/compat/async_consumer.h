#pragma once

#include <memory>

#include "model/accesses.h"

namespace footfall {

// Runs `next` and its sinks on a worker thread, so that reading and writing use two cores. They may
// read only the catalog's sites. Their exceptions are rethrown by a later call to this class.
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
