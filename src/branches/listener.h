// The callbacks through which listings and exports follow the analysis of a branch trace.
#pragma once

#include "branches/flow_code.h"

namespace footfall {

struct FlowThread {
  const ImageInfo* image = nullptr;
  uint32_t number = 0;  // counted from 0 across all images
  ThreadId tid = 0;
  uint64_t instructions = 0;
  std::optional<uint64_t> time;  // by the image's clock
  uint32_t depth = 0;            // the number of open calls
};

// How a thread came to be in a function.
enum class Arrival : uint8_t {
  kCall,
  kTailCall,
  kSignal,  // or an interrupt, or a system call into a kernel that is traced
  kUnseen,
};

class FlowListener {
 public:
  virtual ~FlowListener() = default;

  // `thread.depth` does not include this call yet. `from` is null if the caller is unknown, and
  // `to` is null if the callee is not traced. `row` is the callee's row in FlowFunctions.
  virtual void enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from,
                     const FlowBlock* to, uint32_t row) = 0;
  virtual void leave(const FlowThread& thread) = 0;
  // `thread.instructions` does not include this block yet.
  virtual void run(const FlowThread& /*thread*/, const FlowBlock& /*block*/) {}
  // Reports a kFlowBreak, kFlowNote or kSignalEnter event.
  virtual void tell(const FlowThread& /*thread*/, const Event& /*event*/) {}
  // The thread has ended. leave() is then called for each call that is still open.
  virtual void end(const FlowThread& /*thread*/) {}
};

}  // namespace footfall
