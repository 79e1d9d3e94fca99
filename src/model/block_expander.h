#pragma once

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

// Turns executions into batches of accesses.
class BlockExpander : public ExecutionConsumer {
 public:
  // With a catalog, the batches have sizes.
  explicit BlockExpander(AccessConsumer& next, const Catalog* catalog = nullptr)
      : next_(next), catalog_(catalog) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  AccessConsumer& next_;
  const Catalog* catalog_;
};

}  // namespace footfall
