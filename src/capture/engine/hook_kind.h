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
  // The native engine watches these two only while the program runs natively.
  kMaps,  // (address, bytes, protection, flags)
  kLocksMemory,
  // The function is not watched, but shows that the program will want to trace itself.
  kStartsSanitizer,
};

// A hook is a HookKind, with this bit if an exception may end the function.
constexpr uint32_t kHookMayThrow = 0x100;

constexpr HookKind kind_of_hook(uint64_t hook) {
  return static_cast<HookKind>(hook % kHookMayThrow);
}
constexpr bool is_watched_in_translation(uint32_t hook) {
  return kind_of_hook(hook) < HookKind::kMaps;
}

}  // namespace footfall
