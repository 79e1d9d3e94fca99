// Folds executions into calls, loops and branches. It splits by process image.
#pragma once

#include <map>

#include "branches/listener.h"
#include "model/losses.h"

namespace footfall {

class BranchAnalysis final : public ExecutionConsumer {
 public:
  struct Options {
    std::optional<uint32_t> pid;
    std::optional<ThreadId> thread;
  };

  BranchAnalysis(const Catalog& catalog, Options options)
      : options_(options), functions_(catalog) {}

  // Before the first image. The analysis then only serves it, and leaves out loops and branches.
  void serve(FlowListener& listener) { listener_ = &listener; }
  const FlowFunctions& functions() const { return functions_; }

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // Once every image has finished.
  BranchReport finish(Losses& losses);

 private:
  class Image;
  // A row of the functions, a symbol's name, and an offset in it or else an address.
  using PlaceKey = std::tuple<uint32_t, std::string, uint64_t>;

  Options options_;
  FlowListener* listener_ = nullptr;
  FlowFunctions functions_;
  BranchReport report_;
  std::map<PlaceKey, LoopFlow> loops_;
  std::map<PlaceKey, BranchFlow> branches_;
  uint32_t threads_ = 0;
  uint64_t overflows_ = 0;
  uint64_t guesses_ = 0;
};

}  // namespace footfall
