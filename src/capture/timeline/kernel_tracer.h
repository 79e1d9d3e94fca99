// The interface to a source of the kernel's events for a timeline recording.
#pragma once

#include <memory>
#include <vector>

#include "capture/timeline/stream_merger.h"

namespace footfall {

// Returns the current time in nanoseconds, on the clock that all events use.
int64_t kernel_time();

class StackSampler;
class SwitchRecords;
namespace perf {
class Tracepoints;
}

class KernelTracer {
 public:
  virtual ~KernelTracer() = default;

  // These methods are for the thread that starts the program. That thread must create no other
  // thread or process between before_fork() and before_exec().
  virtual void before_fork() {}
  virtual void before_exec() {}
  // Appends to each string at least all the records that its ring has received so far.
  virtual void drain(std::span<std::string> rings) = 0;
  virtual size_t ring_count() const = 0;
  virtual void stop(bool have_all_ended) = 0;

  // These parts are for the stacks of waits. Each is null if the tracer lacks it.
  virtual SwitchRecords* switch_records() = 0;
  virtual StackSampler* stack_sampler() { return nullptr; }
  virtual perf::Tracepoints* tracepoints() { return nullptr; }

  // This method is for the decoding thread. It returns one stream for each ring.
  virtual std::vector<std::unique_ptr<RingStream>> make_streams(StreamMerger& merger,
                                                                Losses& losses) = 0;
};

// Traces switches, wake-ups, system calls and interrupts in a private instance of tracefs. Throws
// an Error with the reason if that is unavailable.
std::unique_ptr<KernelTracer> make_ftrace(bool follows_all);

}  // namespace footfall
