// The summary of a sampled profile. Each list has its heaviest row first.
#pragma once

#include <set>

#include "profile/stack_weights.h"

namespace footfall {

// Sums over the samples whose leaf frame is in one function, source line or thread.
struct SelfWeight {
  uint64_t samples = 0;
  uint64_t weight = 0;
  std::vector<uint64_t> counters;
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
  std::vector<std::string> notes;
};

ProfileReport summarise(const StackWeights& weights, const SampleCatalog& catalog);

// The source line of the innermost frame outside system headers, or else of the innermost frame.
SourceLineId user_source_line(std::span<const Place> frames, const Catalog& names);

}  // namespace footfall
