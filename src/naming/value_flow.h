// Follows values along every path through one function, without running it.
//
// Where paths meet, a value that differs between them becomes opaque. The block that is followed is
// the exception: it is kept if any path has it.
#pragma once

#include <functional>
#include <unordered_map>

#include "naming/callees.h"
#include "naming/values.h"

namespace footfall::naming {

class ValueFlow {
 public:
  // Each of these may be called several times for one instruction.
  struct Observer {
    std::function<void(const Instruction&, const MachineState&)> before;
    std::function<void(const Instruction&, const MachineState&, Value address, Value)> on_store;
    std::function<void(Value result)> on_return;
    std::function<void(const Instruction&, const MachineState&, Value address)> on_access{};
  };
  // An instruction's operand in memory, and what holds before the instruction.
  // NOLINTNEXTLINE(bugprone-exception-escape): as for MachineState.
  struct Access {
    Value address;
    MachineState state;
  };

  ValueFlow(Callees& callees, std::string_view bytes, uint64_t start)
      : callees_(callees), code_(bytes, start) {}

  FunctionCode& code() { return code_; }
  ValueTable& table() { return table_; }

  // What holds at a call on every path from the function's entry.
  MachineState state_before(size_t call);
  // It is null unless the instruction at that address goes through a pointer on every path.
  const Access* access_at(uint64_t address);
  // Goes on from the return of a call, for as long as anything holds the block.
  void follow_block(size_t call, MachineState state, const Observer& observer);
  // Forgets what a call does not keep.
  void clobber(size_t call, MachineState& state) const;

 private:
  class Walk;

  Callees& callees_;
  FunctionCode code_;
  ValueTable table_;
  std::optional<std::unordered_map<uint64_t, MachineState>> before_calls_;  // by address
  std::optional<std::unordered_map<uint64_t, Access>> accesses_;            // likewise
};

}  // namespace footfall::naming
