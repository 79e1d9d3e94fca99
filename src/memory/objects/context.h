#pragma once

#include "memory/objects/call_tree.h"
#include "memory/objects/dependence_tracer.h"
#include "memory/objects/objects.h"
#include "memory/objects/thread_segments.h"

namespace footfall {

// What the ids in batches stand for, and what else only an execution can tell. It belongs to the
// source's thread.
struct Context {
  Objects objects;
  CallTree calls;
  std::vector<ThreadSegment> segments{1};
  Dependences dependences;
};

// Turns executions into batches, as BlockExpander does, that also say whose memory each access is
// to, through which calls, and in which segment of its thread. It splits by image, after the fork.
class ContextExpander : public ExecutionConsumer {
 public:
  ContextExpander(Catalog& catalog, Context& context, AccessConsumer& next)
      : catalog_(catalog), context_(context), next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  class Sink;

  Catalog& catalog_;
  Context& context_;
  AccessConsumer& next_;
};

}  // namespace footfall
