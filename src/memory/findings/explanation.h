// Which data objects cause misses, and why, as plain values. docs/causes.md defines the terms.
#pragma once

#include "memory/core/report.h"
#include "memory/objects/objects.h"
#include "memory/objects/spin_tracker.h"

namespace footfall {

// A location in the code. Unknown fields are empty or 0.
struct CodePlace {
  std::string function;
  std::string module;
  std::string file;
  uint32_t line = 0;
  uint64_t offset = 0;  // of the instruction in its module; in another tool's trace, its address
  // If a user's line stands for a library's code, this is the library's function. Its module is
  // given only if it was called, and not inlined.
  std::string library_function{};
  std::string library_module{};
  auto operator<=>(const CodePlace&) const = default;
};

// "a.c:12", or "f (app+0x1234)" where there is no source line.
std::string short_place(const CodePlace& place);

// "8 MiB block 2", for an object that is one of a site's large blocks.
std::string block_in_words(const ObjectName& object);

struct CountsWithLineUse {
  CountRow cost;
  // The fraction of the bytes fetched by the first-level cache that were used before eviction.
  std::optional<double> line_use;
};

struct ObjectReport {
  struct User {
    CodePlace place;  // a source line, or else a function
    CountRow cost;
  };

  ObjectName identity;
  std::string name;  // for display
  ObjectSize size;
  CountsWithLineUse caused;
  uint64_t footprint_lines = 0;
  std::vector<CurvePoint> miss_curve;
  std::vector<User> users;  // longest stall first
  std::string variable{};   // These two are empty unless they are certain.
  std::string type{};
  std::optional<size_t> type_row{};  // its index in the report, if the type has fields
  bool is_array = false;             // Its blocks hold more than one element on average.
};

// A type with fields, over all the objects that hold it.
struct TypeReport {
  DataType type;
  std::string alias;
  CountRow cost;  // with the accesses to no field
  // An access counts in each field that it overlaps, and those share its misses and stall by size.
  std::vector<CountRow> fields;
  std::vector<size_t> objects;
  uint64_t accessed_bytes = 0;
  uint64_t raw_bytes = 0;  // Of those, these were copied by a library, or used through a cast.
  std::map<FieldSpan, uint64_t> wide_reads;  // the bytes of the reads of several fields at once
};

enum class Pattern { kUnknown, kConstant, kSequential, kStrided, kPointerChasing, kIrregular };

// One operand of one instruction, on one object.
struct HotInstruction {
  CodePlace place;
  size_t object = 0;  // its index in the report
  Pattern pattern = Pattern::kUnknown;
  int64_t stride_bytes = 0;  // for kStrided
  CountsWithLineUse caused;
};

enum class FindingKind {
  kConflictMisses,
  kLargeStride,
  kPointerChasing,
  kLowLineUse,
  kFalseSharing,
  kCapacity,
  kBandwidth,
  kTlbReach,
  kAllocationChurn
};

constexpr std::string_view name_of(FindingKind kind) {
  constexpr std::array kNames = {"conflict-misses", "large-stride",  "pointer-chasing",
                                 "low-line-use",    "false-sharing", "capacity",
                                 "bandwidth",       "tlb-reach",     "allocation-churn"};
  return kNames[static_cast<size_t>(kind)];
}

// How many times as fast a program would be.
struct Gain {
  double low = 1;
  double high = 1;
};

// If several processes have the fault, the figures come from the one where it stalls most.
struct Finding {
  // A source line, or an instruction that has none.
  struct Part {
    CodePlace place;
    uint64_t count = 0;  // its part of `level_misses`, or of the contended writes
    uint64_t stall_ns = 0;
  };

  FindingKind kind{};
  CodePlace place{};    // that of the first part
  size_t object = 0;    // the first of `objects`
  uint64_t weight = 0;  // misses, summed over the levels; or contended writes
  std::string message{};
  std::vector<Part> parts{};      // the one that stalls most first
  std::vector<size_t> objects{};  // likewise

  size_t process = 0;          // its index in the memory report
  uint64_t processes = 1;      // how many have the fault
  uint64_t summed_weight = 0;  // over those processes
  uint64_t stall_ns = 0;       // likewise
  Gain gain{};

  // For all kinds but false sharing: the cache level that the message names, and that level's
  // misses due to the fault, at the fault's places for any reason, and in the whole process.
  size_t level = 0;
  uint64_t level_misses = 0;
  uint64_t place_misses = 0;
  uint64_t process_misses = 0;
  std::vector<uint64_t> strides{};   // ascending; empty unless every part is strided
  std::optional<double> line_use{};  // of the cache lines that its instructions fetch
  uint64_t footprint_lines = 0;      // of the objects, for kCapacity and kTlbReach
  uint64_t events = 0;  // the page walks of kTlbReach, or the refaults of kAllocationChurn

  // The fields that it needs or that contend, and a change to their type that --what-if can try.
  std::vector<std::string> fields{};
  std::string what_if{};

  // For false sharing.
  uint64_t shared_cache_lines = 0;
  uint64_t threads = 0;               // the most on one cache line
  bool is_between_processes = false;  // If so, `threads` counts those.
  std::optional<CodePlace> reader{};  // The others only read the cache lines, above all here.
};

struct SharingReport {
  CodePlace place;
  size_t object = 0;
  uint64_t contended_writes = 0;
  uint64_t lines = 0;
  uint64_t threads = 0;  // the most on one cache line
};

struct SpinReport {
  CodePlace place;
  SpinCounts counts;
};

// A node of the call tree. The nodes are listed in depth-first preorder, longest stall first.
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
    std::string object;            // the object with most of the row's misses, if any
    std::vector<uint64_t> misses;  // by column
  };

  uint32_t pid = 0;
  uint64_t row_bytes = 0;
  uint64_t column_touches = 0;
  std::vector<Row> rows;  // only rows with misses, sorted by address
};

struct Explanation {
  CountsWithLineUse whole;
  std::vector<ObjectReport> objects;  // longest stall first, like every list here but the paths
  std::vector<TypeReport> types;
  std::vector<HotInstruction> hot_instructions;
  std::vector<SharingReport> sharing;
  std::vector<SpinReport> spinning;  // most instructions first
  std::vector<Finding> findings;
  std::vector<CallPath> call_paths;  // paths with over 1/10,000 of some total
  std::vector<FunctionCalls> calls;  // by name
  HeatMap heat_map;
  std::vector<std::string> notes;  // what the analysis could not determine, and cautions
};

}  // namespace footfall
