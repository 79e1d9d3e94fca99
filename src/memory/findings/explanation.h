// Whose data misses, and why, as plain values. docs/causes.md defines the terms.
#pragma once

#include "memory/core/report.h"
#include "memory/objects/objects.h"

namespace footfall {

// Empty where it is unknown.
struct CodePlace {
  std::string function;
  std::string module;
  std::string file;
  uint32_t line = 0;
  uint64_t offset = 0;  // of the instruction in its module; in another tool's trace, its address
  auto operator<=>(const CodePlace&) const = default;
};

// "a.c:12", or "f (app+0x1234)" where there is no line.
std::string short_place(const CodePlace& place);

struct CausedCost {
  CountRow cost;
  // The share of the bytes that the first cache fetched which were used before they left it.
  std::optional<double> line_use;
};

struct ObjectReport {
  struct User {
    CodePlace place;  // a line, or else a function
    CountRow cost;
  };

  ObjectName identity;
  std::string name;  // for people
  ObjectSize size;
  CausedCost caused;
  uint64_t footprint_lines = 0;
  std::vector<CurvePoint> miss_curve;
  std::vector<User> users;  // most misses first
};

enum class Pattern { kUnknown, kConstant, kSequential, kStrided, kPointerChasing, kIrregular };

// One operand of one instruction, on one object.
struct HotInstruction {
  CodePlace place;
  size_t object = 0;  // its index in the report
  Pattern pattern = Pattern::kUnknown;
  int64_t stride_bytes = 0;  // for kStrided
  CausedCost caused;
};

enum class FindingKind {
  kConflictMisses,
  kLargeStride,
  kPointerChasing,
  kLowLineUse,
  kFalseSharing,
  kCapacity
};

constexpr std::string_view name_of(FindingKind kind) {
  constexpr std::array kNames = {"conflict-misses", "large-stride",  "pointer-chasing",
                                 "low-line-use",    "false-sharing", "capacity"};
  return kNames[static_cast<size_t>(kind)];
}

// Its figures are those of one process: of all that have the fault, the one where it weighs most.
struct Finding {
  // A source line, or an instruction that has none.
  struct Part {
    CodePlace place;
    uint64_t count = 0;  // its part of `level_misses`, or of the contended writes
  };

  FindingKind kind{};
  CodePlace place{};    // that of the first part
  size_t object = 0;    // the first of `objects`
  uint64_t weight = 0;  // misses, summed over the levels; or contended writes
  std::string message{};
  std::vector<Part> parts{};      // the largest first
  std::vector<size_t> objects{};  // likewise

  size_t process = 0;          // its index in the memory report
  uint64_t processes = 1;      // how many have the fault
  uint64_t summed_weight = 0;  // over those

  // For all kinds but false sharing: the cache level that the message speaks of, and the misses
  // there of the fault, of its places for any reason, and of the whole process.
  size_t level = 0;
  uint64_t level_misses = 0;
  uint64_t place_misses = 0;
  uint64_t process_misses = 0;
  std::vector<uint64_t> strides{};   // ascending; none unless every part of it is strided
  std::optional<double> line_use{};  // of the lines that its instructions fetch
  uint64_t footprint_lines = 0;      // of the object, for kCapacity

  // For false sharing.
  uint64_t shared_cache_lines = 0;
  uint64_t threads = 0;  // the most on one line
};

struct SharingReport {
  CodePlace place;
  size_t object = 0;
  uint64_t contended_writes = 0;
  uint64_t lines = 0;
  uint64_t threads = 0;  // the most on one line
};

// Children follow their parent, each with all that is under it.
struct CallPath {
  size_t depth = 0;  // from 0
  Function function;
  CountRow inclusive;
};

struct FunctionCalls {
  struct Callee {
    size_t function = 0;  // an index into the same list
    uint64_t calls = 0;
    CountRow inclusive;
  };

  Function function;
  uint64_t own_instructions = 0;
  CountRow inclusive;
  std::vector<Callee> callees;
};

// First-level misses by address and time, in the process image with the most touches.
struct HeatMap {
  struct Row {
    uint64_t address = 0;
    std::string object;            // the one that has most of its misses, if one has
    std::vector<uint64_t> misses;  // by column
  };

  uint32_t pid = 0;
  uint64_t row_bytes = 0;
  uint64_t column_touches = 0;
  std::vector<Row> rows;  // those that have any, by address
};

struct Explanation {
  CausedCost whole;
  std::vector<ObjectReport> objects;  // most misses first, like every list here but the paths
  std::vector<HotInstruction> hot_instructions;
  std::vector<SharingReport> sharing;
  std::vector<Finding> findings;
  std::vector<CallPath> call_paths;  // those that have a ten-thousandth of some total
  std::vector<FunctionCalls> calls;  // by name
  HeatMap heat_map;
  std::vector<std::string> notes;  // on what could not be told
};

}  // namespace footfall
