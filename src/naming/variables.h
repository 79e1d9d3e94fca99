// The variables of a running function, and where each is at an instruction.
#pragma once

#include <span>

#include "naming/dwarf_types.h"
#include "naming/values.h"

namespace footfall::naming {

// Where a variable, or a piece of one, is.
struct Location {
  enum class Kind : uint8_t {
    kValue,     // It is `value`.
    kMemory,    // It is at the address `value`.
    kPointsTo,  // It points to `target`, a variable that has no address, at the offset of `value`.
  };

  Kind kind{};
  Value value{};
  uint64_t offset = 0;  // of the piece in the variable
  uint64_t bytes = 0;
  TypeDie target{};
};

// All that a variable's location may depend on.
struct Moment {
  uint64_t address = 0;  // as the debug information gives it
  uint64_t bias = 0;
  const MachineState& state;
  ValueTable& table;
  std::optional<Value> frame_base{};
};

class LocalVariable {
 public:
  LocalVariable(const Dwarf_Die& die, const Dwarf_Die& block, unsigned attribute = DW_AT_location);

  std::string_view name() const { return text_of(die_); }
  const TypeDie& type() const { return type_; }
  const Dwarf_Die& die() const { return die_; }

  // A variable that has one place for all its life may share that with others outside its block.
  bool is_in_scope(uint64_t address) const;
  std::vector<Location> locate(const Moment& moment) const;

 private:
  struct Entry {
    uint64_t start;
    uint64_t end;
    std::span<const Dwarf_Op> expression;
  };

  std::optional<Location> evaluate(std::span<const Dwarf_Op> expression,
                                   const Moment& moment) const;

  Dwarf_Die die_;
  Dwarf_Die block_;
  Dwarf_Attribute attribute_{};
  TypeDie type_;
  uint64_t bytes_;
  std::vector<Entry> entries_;
  bool has_one_place_ = false;
};

// Those of one function or one inlined call, without the calls that are inlined in it.
struct FunctionVariables {
  explicit FunctionVariables(const Dwarf_Die& function);

  // C++'s `this` or Rust's `self`.
  const LocalVariable* object_pointer() const;

  std::vector<LocalVariable> all;  // The parameters are first.
  LocalVariable frame_base;
};

}  // namespace footfall::naming
