// What a branch trace comes to.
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
  uint64_t calls = 0;  // however it was entered
  uint64_t tail_calls = 0;
  uint64_t instructions = 0;
  uint64_t total_instructions = 0;  // with its callees, and once however it recurses
};

// Code with no name goes by its file.
std::string shown_name(const Function& function);

// An instruction. Processes share a row if they have it at one place in one function.
struct FlowPlace {
  std::string function;
  std::optional<uint32_t> offset;
  uint64_t address = 0;  // in the first of them
  SourceLine line;
};

struct LoopFlow {
  FlowPlace head;  // with the line of the loop's test
  uint32_t depth = 0;
  uint64_t entries = 0;
  uint64_t passes = 0;        // through its head
  uint64_t trips = 0;         // those that seem to be more than a last test
  uint64_t instructions = 0;  // with those of inner loops, but not of callees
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

// Each list has its largest first.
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
