// The results of analysing a branch trace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/catalog.h"
#include "model/image.h"

namespace footfall {

struct FunctionFlow {
  Function function;
  uint64_t calls = 0;  // entries of any kind, including tail calls
  uint64_t tail_calls = 0;
  uint64_t instructions = 0;
  uint64_t total_instructions = 0;  // includes callees; recursive calls count once
};

// The function's name, or its module's name in brackets if it has none.
std::string shown_name(const Function& function);

// An instruction. Processes share a row if it has the same offset in the same function.
struct FlowPlace {
  std::string function;
  std::optional<uint32_t> offset;
  uint64_t address = 0;  // in the first such process
  SourceLine line;
};

struct LoopFlow {
  FlowPlace head;  // its source line is that of the loop's test
  uint32_t depth = 0;
  uint64_t entries = 0;
  uint64_t passes = 0;        // executions of the head
  uint64_t trips = 0;         // passes, less those that seem to be only a final test
  uint64_t instructions = 0;  // includes inner loops, but not callees
};

struct BranchFlow {
  FlowPlace place;
  bool is_indirect = false;
  uint64_t executions = 0;
  uint64_t taken = 0;
  uint64_t mispredictions = 0;  // by the model of predictor.h
};

struct ThreadFlow {
  uint32_t pid = 0;
  ThreadId tid = 0;
  std::string name;
  uint64_t instructions = 0;
};

// Each list but `packets` is sorted with its largest row first.
struct BranchReport {
  uint64_t instructions = 0;
  uint64_t calls = 0;  // call instructions
  uint64_t tail_calls = 0;
  uint64_t conditional_branches = 0;
  uint64_t mispredictions = 0;
  uint64_t errors = 0;  // places where the flow is lost
  std::vector<FunctionFlow> functions;
  std::vector<LoopFlow> loops;
  std::vector<BranchFlow> branches;
  std::vector<ThreadFlow> threads;
  std::vector<std::pair<std::string, uint64_t>> packets;  // of Intel PT, by kind
};

}  // namespace footfall
