#pragma once

#include <cstdint>

namespace footfall {

// What a function does whose calls an engine watches, by the arguments that it takes.
enum class HookKind : uint32_t {
  kAllocates,         // (bytes)
  kAllocatesArray,    // (count, bytes each)
  kAllocatesAligned,  // (alignment or heap, bytes)
  kAllocatesInto,     // (place for the result, alignment, bytes)
  kReallocates,       // (block, bytes)
  kReallocatesArray,  // (block, count, bytes each)
  kFrees,             // (block)
  kJoins,             // (thread)
  kAllocatesArrayIn,  // (heap, count, bytes each)
  kReallocatesIn,     // (heap, block, bytes)
  kReallocatesSized,  // (block, old bytes, alignment, bytes)
};

}  // namespace footfall
