// The summary of a sampled profile. Each list has its heaviest row first.
#pragma once

#include <map>
#include <set>

#include "profile/stack_weights.h"

namespace footfall {

struct LatencySum {
  void add(const LatencySum& other);

  uint64_t samples = 0;
  uint64_t latency = 0;       // in cycles
  uint64_t with_latency = 0;  // the samples whose latency was measured
};

// Sums over samples that have data accesses.
struct AccessSums {
  void add(const AccessRow& row);
  void add(const AccessSums& other);
  // By latency, and then by samples.
  std::vector<std::pair<std::string, LatencySum>> costliest_levels() const;

  LatencySum all;
  std::map<std::string, LatencySum, std::less<>> levels;
  uint64_t loads = 0;
  uint64_t stores = 0;
  uint64_t hitm = 0;
  uint64_t locked = 0;
  uint64_t tlb_misses = 0;
};

// Sums over the samples of one thread or object, or whose leaf is in one function or source line.
struct SelfWeight {
  void add(uint64_t more_samples, uint64_t more_weight, std::span<const uint64_t> more_counters);
  void add(const SelfWeight& other);
  // Counts the samples that have no access as accesses of an unknown level.
  void complete_accesses();

  uint64_t samples = 0;
  uint64_t weight = 0;
  std::vector<uint64_t> counters;
  AccessSums accesses;  // not for threads
};

struct ProfileFunction {
  // A caller or callee, and the weight of the stacks with that call. Each stack counts once.
  struct Call {
    uint32_t function;  // a row of ProfileReport::functions
    uint64_t weight;
  };

  Function function;
  SelfWeight self;
  uint64_t total = 0;  // the weight of the stacks that contain the function, each counted once
  std::vector<Call> callers;
  std::vector<Call> callees;
};

// The weight of an inlined function also counts towards the function that it was inlined into.
struct InlinedFunction {
  Function function;
  uint32_t holder = 0;  // the row of the function that it was inlined into
  uint64_t self = 0;
  uint64_t total = 0;
};

struct ProfileSourceLine {
  SourceLine line;
  uint32_t function = 0;
  SelfWeight self;
};

struct ProfileAddress {
  uint64_t address = 0;
  uint64_t raw_address = 0;
  uint32_t function = 0;
  uint64_t self = 0;
  BinaryId binary = 0;
  uint64_t offset = 0;
  SourceLineId line{};  // in the catalog
};

struct ProfileThread {
  SampledThread thread;
  SelfWeight self;
};

// A node of the call tree. Nodes are listed depth first, so each comes after its caller.
struct ProfilePath {
  uint32_t depth = 0;
  bool is_inlined = false;
  uint32_t row = 0;  // in ProfileReport::inlined if is_inlined, or else in ProfileReport::functions
  uint64_t total = 0;
};

struct AnnotatedFunction {
  struct Instruction {
    uint64_t address = 0;
    std::string text;  // empty if the binary is not at hand
    SourceLine line;
    std::string source;
    uint64_t self = 0;
  };

  uint32_t function = 0;
  std::vector<Instruction> instructions;     // by address
  std::set<std::string> unverified_files{};  // no digest shows that these match the binary
};

struct ProfileData {
  // A function that accesses the object.
  struct User {
    uint32_t function = 0;
    LatencySum sum;
  };

  DataObject object;
  SelfWeight self;
  std::vector<User> users;
};

struct SharingSums {
  uint64_t hitm = 0;
  uint64_t stores = 0;
  uint64_t latency = 0;  // of the HITM samples
  std::set<uint64_t> tids;
};

// A cache line that had HITM samples. Its figures are of all events.
struct ContendedLine {
  // The accesses from one source line to one of its bytes.
  struct Access {
    uint64_t offset = 0;  // in the cache line
    DataObject object;
    uint64_t object_offset = 0;
    Function function;
    SourceLine line;
    SharingSums sums;
  };

  uint64_t address = 0;  // in one of the processes, if several share it
  uint32_t pid = 0;      // 0 for the kernel's memory and for shared memory
  SharingSums sums;
  std::vector<Access> accesses;  // by offset
};

struct ProfileReport {
  std::vector<StackWeights::EventTotal> all_events;
  SampledEvent event;
  SelfWeight whole;
  uint64_t corrected_leaves = 0;
  std::vector<ProfileFunction> functions;
  std::vector<InlinedFunction> inlined;
  std::vector<ProfileSourceLine> lines;
  std::vector<ProfileAddress> addresses;
  std::vector<Binary> binaries;
  std::vector<ProfileThread> threads;
  std::vector<ProfilePath> paths;
  std::vector<AnnotatedFunction> annotated;
  std::vector<ProfileData> data;  // by latency, then weight; empty if no sample has an access
  std::vector<ContendedLine> cache_lines;
  std::vector<std::string> notes;
};

ProfileReport summarise(const StackWeights& weights, const SampleCatalog& catalog);

// The source line of the innermost frame outside system headers, or else of the innermost frame.
SourceLineId user_source_line(std::span<const Place> frames, const Catalog& names);

}  // namespace footfall
