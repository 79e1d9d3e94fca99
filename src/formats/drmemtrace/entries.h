// The entries of a drmemtrace file: a type, a size, and a value as wide as the target's pointers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace footfall::drmemtrace {

// What footfall makes of a type.
enum class Kind : uint8_t {
  kUnknown,
  kRead,
  kWrite,
  kInstruction,  // of `size` bytes; with none, it only gives the address for the next access
  kBundle,       // `size` more instructions, with a byte of the value for each one's length
  kRepeat,       // another round of a string instruction
  kMaybeRepeat,  // that, if its address is the last instruction's
  kThread,
  kThreadExit,
  kProcess,
  kHeader,
  kFooter,
  kMarker,
  kIgnored,  // prefetches, flushes and the bytes of instructions
};

// A marker's `size`.
enum Marker : uint16_t { kTimestamp = 2, kFileType = 9, kWindow = 14 };

// Bits of the file type.
constexpr uint64_t kCacheFiltered = 0x1 | 0x80 | 0x100 | 0x2000;
constexpr uint64_t kInstructionsOnly = 0x4;
constexpr uint64_t kOfX86With64Bits = 0x40;
constexpr uint64_t kFileForEachCore = 0x10000;

constexpr uint64_t kNewestVersion = 7;

struct Entry {
  Kind kind;
  uint16_t size;
  uint64_t value;
};

constexpr size_t kWideEntryBytes = 12;
constexpr size_t kNarrowEntryBytes = 8;

// From the first `entry_bytes` of `bytes`, which must have as many.
Entry entry_at(std::string_view bytes, size_t entry_bytes);

// The width of a file's entries, if it starts as a trace does.
std::optional<size_t> entry_bytes_of(std::string_view head);

}  // namespace footfall::drmemtrace
