#pragma once

#include "model/execution.h"
#include "symbols/symbolizer.h"

namespace footfall {

struct Instruction {
  uint64_t offset = 0;   // in the file
  uint64_t address = 0;  // as objdump shows it
  std::string text;
};

// In Intel's syntax. Nothing unless it is code for x86.
std::vector<Instruction> disassemble(const Module::Code& code);

// How far rbp lies above rsp at the instruction that holds `offset`, in an x86-64 function that
// keeps a frame pointer. Nothing if the frame's size varies, as with alloca().
std::optional<uint64_t> frame_pointer_distance(const Module::Code& function, uint64_t offset);

// If the instruction that ends at `return_offset` is a direct call of a function that can leave by
// a jump, the offset of that jump; or of the function's start, if it has several. For x86-64 only.
std::optional<uint64_t> tail_call_after(Module& module, uint64_t return_offset);

// What an x86 instruction does to the flow of control.
struct InstructionFlow {
  uint8_t length = 0;
  BlockExit exit =
      BlockExit::kFallThrough;     // a far call is a system call, and a far return a return
  std::optional<uint64_t> target;  // if the instruction itself says
  bool is_far = false;
};

// Of the first one in `code`; nothing if that is invalid or cut.
std::optional<InstructionFlow> flow_of(std::string_view code, uint64_t address, bool is_64_bit);

}  // namespace footfall
