#pragma once

#include "memory/objects/call_tree.h"
#include "memory/objects/dependence_tracer.h"
#include "memory/objects/objects.h"
#include "memory/objects/spin_tracker.h"

namespace footfall {

// The objects and call paths that the ids in batches refer to, and the load
// dependences. Only the thread that reads the source may use a Context.
struct Context {
  Objects objects;
  CallTree calls;
  Dependences dependences;
  std::map<uint32_t, ImageSpinning> spinning;  // by image; only of those that spun, and not merged
};

// Turns executions into batches, as BlockExpander does, and adds each access's object, call path
// and locks. Process images can be expanded in parallel once they have forked.
class ContextExpander : public ExecutionConsumer {
 public:
  // `next_image` gives the number that `next` will give to its next image. Spinning is kept under
  // that number, and is dropped if there is no such function.
  ContextExpander(Catalog& catalog, Context& context, AccessConsumer& next,
                  std::function<uint32_t()> next_image = {})
      : catalog_(catalog), context_(context), next_(next), next_image_(std::move(next_image)) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  class Sink;

  Catalog& catalog_;
  Context& context_;
  AccessConsumer& next_;
  std::function<uint32_t()> next_image_;
};

}  // namespace footfall
