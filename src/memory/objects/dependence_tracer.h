// Detects accesses whose address comes from a chain of loads, as in a linked list or a tree.
//
// Over a sample of code, the tracer gives each register and each stored word a depth: how many
// loads, each addressed by the one before, its value comes from. An index that is read from an
// array has depth 1 however long the loop runs, while `p = p->next` gets ever deeper.
#pragma once

#include <array>

#include "model/code_sample.h"

namespace footfall {

class DependenceTracer {
 public:
  // Resets every depth to start a new sample.
  void restart();
  // Returns whether the operation's address comes from a long chain. `instruction` is its address.
  bool follow(const Operation& operation, uint64_t instruction);

 private:
  struct Stored {
    uint64_t word = 0;
    uint32_t depth = 0;
  };

  std::array<uint32_t, Operation::kRegisters> depths_{};
  std::array<Stored, 256> stored_{};
  std::array<uint64_t, 1024> last_loads_{};  // by code address, as site ids differ in a replay
};

}  // namespace footfall
