#pragma once

#include <span>

#include "model/code_sample.h"

namespace footfall {

// What one x86-64 instruction does, whatever its addresses are.
struct DecodedInstruction {
  Operation operation;  // Its access is kNone, kStreamingStore or kPrefetch.
  bool is_repeated = false;
};

// The stack pointer is left out, since a core follows it without waiting.
DecodedInstruction decode_instruction(std::span<const uint8_t> bytes);

}  // namespace footfall
