// Detects accesses whose address comes from a chain of loads, as in a linked list or a tree.
//
// Over a short window of records, the tracer gives each register and each stored word a depth: how
// many loads, each addressed by the one before, its value comes from. An index that is read from an
// array has depth 1 however long the loop runs, while `p = p->next` gets ever deeper.
#pragma once

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "model/execution.h"

namespace footfall {

struct Dependence {
  uint64_t samples = 0;
  uint64_t chained = 0;
};

// By the function and the address of an instruction. Different programs use the same addresses.
using Dependences = std::map<std::pair<FunctionId, uint64_t>, Dependence>;

// Each process image has its own tracer.
class DependenceTracer {
 public:
  // All the images add to the same `found`.
  explicit DependenceTracer(Dependences& found);
  ~DependenceTracer();

  void define(BlockId id, const Block& block);
  const Block& block(BlockId id) const;

  // Resets every depth to start a new window.
  void restart();
  // The records must be validated. Do not sample early in a window, when no chain is long yet.
  void follow(std::span<const uint64_t> records, bool sampled);

 private:
  struct Code;
  struct Stored {
    uint64_t word = 0;
    uint32_t depth = 0;
  };

  uint32_t max_depth(uint32_t registers) const;
  uint32_t follow_access(uint64_t instruction, const BlockAccess& access, const uint64_t* record,
                         uint32_t address_depth, uint32_t value_depth);

  Dependences& found_;
  std::vector<Code> blocks_;
  std::array<uint32_t, 32> depths_{};  // the general registers, and then the vector ones
  std::array<Stored, 256> stored_{};
  std::array<uint64_t, 1024> last_loads_{};  // by code address, as site ids differ in a replay
};

}  // namespace footfall
