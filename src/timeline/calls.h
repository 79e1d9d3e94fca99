// Each thread's open calls and regions, and how the time of each was spent.
#pragma once

#include "timeline/wait_analysis.h"

namespace footfall {

class Calls {
 public:
  Calls(TimelineBuilder& builder, const Scheduler& scheduler, WaitAnalysis& waits)
      : builder_(builder), scheduler_(scheduler), waits_(waits) {}

  // `function` is a row of TimelineReport::functions.
  void call(uint32_t thread, uint32_t function, uint64_t address, int64_t time);
  // Returns from the call at `address`, or from the innermost call if `address` is 0. Any calls
  // inside that one are taken to have been left by a jump.
  void leave(uint32_t thread, uint64_t address, int64_t time);
  // Regions may overlap. An end closes the thread's most recent open region with that row.
  void begin_region(uint32_t thread, uint32_t region, int64_t time);
  void end_region(uint32_t thread, uint32_t region, int64_t time);
  void waited(uint32_t thread, WaitCause cause, uint64_t nanoseconds);
  // The thread's open calls, as a row of the report's stacks.
  uint32_t open_calls(uint32_t thread);

  // These end the open calls and regions of one thread, or of all of a host's threads. They return
  // the number of calls ended, not counting those that began after the time window.
  size_t end_thread(uint32_t thread, int64_t time);
  size_t end_host(uint32_t host, int64_t time);

  void note_losses(Losses& losses) const;

 private:
  struct Frame {
    uint32_t row;
    bool is_outermost;  // no enclosing frame has the same row
    uint64_t place;     // a call's address, or a region's depth
    int64_t start;
    Scheduler::Reading reading;
    uint64_t callees_ns = 0;
  };

  struct Stack {
    std::vector<Frame> frames;
    std::vector<bool> is_open;  // by function
    std::vector<Frame> regions;
  };

  Stack& stack_of(uint32_t thread);
  void pop(uint32_t thread, Stack& stack, int64_t time);
  void close_region(uint32_t thread, const Frame& frame, int64_t time);
  void close_unended_regions(uint32_t thread, Stack& stack, int64_t time);
  void credit(uint32_t thread, const Frame& frame, int64_t time, TimelineFunction& row) const;

  TimelineBuilder& builder_;
  const Scheduler& scheduler_;
  WaitAnalysis& waits_;
  std::vector<uint32_t> names_;              // each function's text, or 0 until it is needed
  std::vector<Stack> stacks_;                // by thread
  std::map<uint32_t, uint64_t> stray_ends_;  // by region, as is the next
  std::map<uint32_t, uint64_t> unended_;
  std::map<uint32_t, uint64_t> missing_returns_;  // by function
  uint64_t overflows_ = 0;
};

}  // namespace footfall
