// Which call of a thread's stack counts as having asked for memory. docs/data.md has the rules.
#pragma once

#include <map>
#include <span>

#include "model/execution.h"
#include "model/runtime_code.h"

namespace footfall {

// Whether an event is about memory that the running code has asked for.
bool names_caller(const Event& event);

struct AllocationSite {
  Frame caller;  // It is empty if only the runtime is on the stack.
  LabelId label{};
};

// Finds sites in the binaries themselves, so it can see through wrappers and name the data.
class AllocationNamer {
 public:
  virtual ~AllocationNamer() = default;
  // `frames` is the stack at the allocator's entry, outermost first.
  virtual AllocationSite site_of(std::span<const Frame> frames, Delivery delivery) = 0;
};

// Whether --alloc-fn names the function. If so, the catalog remembers that it was met.
bool is_named_wrapper(Catalog& catalog, std::string_view function);

// A warning for each name of --alloc-fn that was not met, with the name as its key.
std::map<std::string, std::string> unmet_wrappers(const Catalog& catalog);

class SiteFinder {
 public:
  explicit SiteFinder(Catalog& catalog) : catalog_(catalog), origins_(catalog) {}

  // The event's own site, or else the one that the running thread's stack gives.
  AllocationSite site_of(const Event& event, std::span<const Frame> frames);

 private:
  // What is left of a recorded site once --alloc-fn has been applied to its own frame.
  struct Unwrapped {
    AllocationSite site;
    bool is_wrapper = false;  // The site is further out.
  };

  const Frame* innermost_own(std::span<const Frame> frames);
  const Unwrapped& unwrapped(const AllocationSite& site);

  Catalog& catalog_;
  CodeOrigins origins_;
  std::map<std::tuple<uint64_t, FunctionId, SourceLineId, LabelId>, Unwrapped> unwrapped_;
};

}  // namespace footfall
