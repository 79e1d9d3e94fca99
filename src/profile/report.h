// What a sampled profile comes to. Each list has its heaviest row first.
#pragma once

#include <set>

#include "profile/stack_weights.h"

namespace footfall {

// Of the samples whose leaf lies in something.
struct SelfWeight {
  uint64_t samples = 0;
  uint64_t weight = 0;
  std::vector<uint64_t> counters;
};

struct ProfileFunction {
  // The weight of the stacks in which one calls the other, however often.
  struct Call {
    uint32_t function;  // its row
    uint64_t weight;
  };

  Function function;
  SelfWeight self;
  uint64_t total = 0;  // of the stacks that it is in, however often
  std::vector<Call> callers;
  std::vector<Call> callees;
};

// Its weight is also that of the function that holds it.
struct InlinedFunction {
  Function function;
  uint32_t holder = 0;  // a row of the functions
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

// Each follows its caller.
struct ProfilePath {
  uint32_t depth = 0;
  bool is_inlined = false;
  uint32_t row = 0;  // of the functions, or of the inlined ones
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
  std::vector<Instruction> instructions;   // by address
  std::set<std::string> unproved_files{};  // whose source no digest proves to be the compiled one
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

// The innermost frame's outside system headers, or the innermost's if there is no other.
SourceLineId users_line(std::span<const Place> frames, const Catalog& names);

}  // namespace footfall
