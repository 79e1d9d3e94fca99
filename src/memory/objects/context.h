#pragma once

#include "memory/objects/call_tree.h"
#include "memory/objects/code_facts.h"
#include "memory/objects/objects.h"
#include "memory/objects/spin_tracker.h"
#include "memory/objects/user_calls.h"

namespace footfall {

// The objects and call paths that the ids in batches refer to, and what samples of the code
// have shown. While an analysis runs, the objects belong to the stage that refines sites, and the
// rest to the thread that reads the source.
struct Context {
  Objects objects;
  CallTree calls;
  CodeFacts code;
  bool has_uncharged_sites = false;            // The sites for the user's lines have run out.
  std::map<uint32_t, ImageSpinning> spinning;  // by image; only of those that spun, and not merged
};

// Turns executions into batches, as BlockExpander does, and adds each access's object, call path
// and locks, and samples of the code. Process images can be expanded in parallel once they have
// forked.
class ContextExpander : public ExecutionConsumer {
 public:
  // `next_image` gives the number that `next` will give to its next image. Spinning is kept under
  // that number, and is dropped if there is no such function. With a `change`, the accesses are
  // replayed with that layout.
  ContextExpander(Catalog& catalog, Context& context, AccessConsumer& next,
                  uint32_t cache_line_bytes = 64, std::function<uint32_t()> next_image = {},
                  const LayoutChange* change = nullptr)
      : catalog_(catalog),
        context_(context),
        next_(next),
        cache_line_bytes_(cache_line_bytes),
        next_image_(std::move(next_image)),
        change_(change),
        user_calls_(catalog) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

 private:
  class Sink;

  Catalog& catalog_;
  Context& context_;
  AccessConsumer& next_;
  uint32_t cache_line_bytes_;
  std::function<uint32_t()> next_image_;
  const LayoutChange* change_;
  UserCalls user_calls_;
};

}  // namespace footfall
