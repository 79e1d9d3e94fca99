// What listings and exports are told as the analysis follows a branch trace.
#pragma once

#include "branches/flow_code.h"

namespace footfall {

struct FlowThread {
  const ImageInfo* image = nullptr;
  uint32_t number = 0;  // from 0, among those of all images
  ThreadId tid = 0;
  uint64_t instructions = 0;
  std::optional<uint64_t> time;  // by the image's clock
  uint32_t depth = 0;            // its open calls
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

  // The thread's depth does not yet count it. `from` is null if that is unknown, and `to` if the
  // code there is not traced. `row` is the function's.
  virtual void enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from,
                     const FlowBlock* to, uint32_t row) = 0;
  virtual void leave(const FlowThread& thread) = 0;
  // The thread's instructions do not yet count it.
  virtual void run(const FlowThread& /*thread*/, const FlowBlock& /*block*/) {}
  // A kFlowBreak, kFlowNote or kSignalEnter.
  virtual void tell(const FlowThread& /*thread*/, const Event& /*event*/) {}
  // Its calls that are still open are left next.
  virtual void end(const FlowThread& /*thread*/) {}
};

}  // namespace footfall
