#pragma once

#include <unordered_map>

#include "naming/instructions.h"
#include "symbols/symbolizer.h"

namespace footfall::naming {

// What is known of a function that is called, by its name or its debug information.
struct Callee {
  uint64_t address = 0;  // It is 0 unless the function is in the caller's module.
  bool never_returns = false;
  bool returns_first_argument = false;
  bool frees = false;                    // its first argument
  Register size_argument = kNoRegister;  // of an allocator, in bytes
  bool is_calloc = false;
  bool is_new = false;  // It is the `new` for one object.
};

// The functions that one module calls.
class Callees {
 public:
  Callees(const Catalog& catalog, Module& module) : catalog_(catalog), module_(module) {}

  // For a call, or a jump out of a function.
  Callee of(const Instruction& instruction);
  // The module's own symbol that a slot of its global offset table leads to, or 0.
  uint64_t address_in_slot(uint64_t slot);

 private:
  Callee imported_at(uint64_t slot);
  Callee at(uint64_t address);
  Callee defined_at(uint64_t address);

  const Catalog& catalog_;
  Module& module_;
  std::unordered_map<uint64_t, Callee> known_;  // by the address of the function or of its slot
};

}  // namespace footfall::naming
