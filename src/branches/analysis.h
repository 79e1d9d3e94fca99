// Summarises the calls, loops and branches of a trace. Each process image is analysed separately.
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

  // Call before the first image. With a listener, the report omits loops and branches.
  void serve(FlowListener& listener) { listener_ = &listener; }
  const FlowFunctions& functions() const { return functions_; }

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // Call after every image has finished.
  BranchReport finish(Losses& losses);

 private:
  class Image;
  // The function's row, the symbol's name, and the offset in the symbol (or else the address).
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
