// Finds the open calls of a thread that has run natively, from a copy of its stack.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "capture/native/block_table.h"
#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

struct StackSnapshot {
  uint64_t pc = 0;
  uint64_t rsp = 0;
  uint64_t rbp = 0;
  uint64_t rbx = 0;
  std::string bytes{};  // from rsp upwards
};

// That of one process image. `tid` is any thread that is alive there.
class StackUnwinder {
 public:
  StackUnwinder(RunContext& context, ExecutionSink& sink) : context_(context), sink_(sink) {}

  // Outermost first, as far as they can be told.
  std::vector<Frame> frames_of(const StackSnapshot& stack, pid_t tid);

  struct Allocation {
    AllocationSite site;
    uint64_t stack_bytes = 0;  // that it takes to tell
  };
  // For a thread at the entry of the allocator. The snapshot's pc is the address to return to.
  const Allocation& allocation_of(const StackSnapshot& stack, Delivery delivery, pid_t tid);

  // Call this when memory is unmapped.
  void forget(uint64_t start, uint64_t end);

 private:
  struct Code {
    uint64_t end = 0;
    NewModule file;
    std::optional<LoadedModule> module{};
  };
  // What is known of the instruction that holds an address.
  struct Spot {
    const FrameRule* rule = nullptr;
    Frame call{};               // if that is its last byte
    bool is_allocator = false;  // It is in a function that translated code would hook.
  };
  // It holds for any stack that has these return addresses, by their offsets.
  struct KnownStack {
    std::vector<std::pair<uint32_t, uint64_t>> returns;
    Allocation allocation;
  };

  Code* code_at(uint64_t address);
  const Spot* spot_at(uint64_t address, pid_t tid);
  bool unwind(Registers registers, const StackSnapshot& stack, pid_t tid,
              std::vector<Frame>& frames);

  RunContext& context_;
  ExecutionSink& sink_;
  std::map<uint64_t, Code> code_;  // by start
  boost::unordered_flat_map<uint64_t, Spot> spots_;
  // By the return address, rsp, the delivery and the size of the copy.
  boost::unordered_flat_map<std::tuple<uint64_t, uint64_t, Delivery, size_t>,
                            std::vector<KnownStack>>
      known_;
};

}  // namespace footfall::native
