// What one function does with the block that one of its calls has allocated.
#pragma once

#include <map>

#include "naming/lvalues.h"
#include "naming/value_flow.h"
#include "symbols/debug_unit.h"

namespace footfall::naming {

class ModuleCode;

// A place that the caller has given a function the address of.
struct ArgumentPlace {
  Register argument = kRdi;
  uint64_t offset = 0;
  auto operator<=>(const ArgumentPlace&) const = default;
};

// How a call gives the block to its caller.
struct Handover {
  std::optional<ArgumentPlace> through{};                     // Otherwise it is the result.
  std::optional<Displacement> displacement = Displacement{};  // It is empty if it is unknown.
  auto operator<=>(const Handover&) const = default;
};

// A variable, or a place in memory, that comes to hold the block.
struct Binding {
  std::optional<Lvalue> place;
  TypeDie pointee;
  Displacement displacement;  // from the allocator's block
  size_t scope = 0;           // whose variable it is, or whose code stores it
  bool is_kept = false;       // It is in memory outside the stack.
  std::optional<ArgumentPlace> argument{};
};

// The scopes of a call are the functions that are running there, innermost first.
class CallTrace {
 public:
  // `handover` is empty if the callee has kept the block.
  CallTrace(ModuleCode& code, TypeReader& types, uint64_t return_address, bool is_runtime,
            std::optional<Handover> handover);

  const std::vector<DebugUnit::Scope>& scopes() const { return scopes_; }
  bool is_users(size_t scope) const;
  bool is_fortran() const { return unit_ != nullptr && unit_->is_fortran(); }
  bool is_rust() const { return unit_ != nullptr && unit_->is_rust(); }

  // In the order in which they are made.
  std::vector<Binding> bindings;
  // The classes whose member functions are called on the block, such as its constructors.
  std::vector<std::pair<TypeDie, Displacement>> classes;
  // Each local pointer that comes to point into the block.
  struct Pointer {
    TypeDie pointee;
    std::optional<Displacement> displacement;
    size_t scope;
  };
  std::vector<Pointer> pointers;
  std::optional<Handover> returned;
  bool is_kept = false;    // in memory outside the stack and the block
  bool is_carved = false;  // It keeps a pointer further into the block, as a pool does.
  std::optional<size_t> freeing_scope;

  Callee callee() const;
  Value argument(Register number) const { return before_.registers[number]; }

  // What an argument of the call points to, and the same as an argument of this function's own.
  struct Owner {
    std::optional<Lvalue> place;
    std::optional<ArgumentPlace> argument;
  };
  Owner owner_in(ArgumentPlace argument) const;
  // The object whose member function an inlined scope is.
  Owner object_of(size_t scope) const;

 private:
  Moment moment_at(uint64_t address, const MachineState& state) const;
  Owner owner_at(Value address) const;
  size_t scope_at(uint64_t address) const;
  std::optional<Displacement> displacement_of(Value value) const;
  void follow(const Handover& handover);
  void look_at_variables(const Instruction& instruction, const MachineState& state,
                         bool only_new_ones = false);
  void add_variable(const LocalVariable& variable, size_t scope, uint64_t offset, Value value);
  void look_at_member_calls(const Instruction& instruction, const MachineState& state);
  void add_store(const Instruction& instruction, const MachineState& state, Value address,
                 Value value);

  ModuleCode& code_;
  ValueFlow* flow_ = nullptr;
  size_t call_ = 0;
  DebugUnit* unit_ = nullptr;
  std::vector<DebugUnit::Scope> scopes_;
  bool is_runtime_;
  MachineState before_;
  std::optional<LvalueFinder> finder_;
  std::optional<Displacement> given_;
  std::vector<Value> kept_values_;
  std::set<std::pair<const void*, uint64_t>> seen_;  // variables' pieces, and stores
  size_t looks_ = 0;
};

// What is kept of one module while its calls are looked at.
class ModuleCode {
 public:
  ModuleCode(const Catalog& catalog, Module& own) : module(own), callees(catalog, own) {}

  // The result is valid until the next call.
  const CallTrace& trace(TypeReader& types, uint64_t return_address, bool is_runtime,
                         const std::optional<Handover>& handover);
  // Of the function that holds an address. It is null if the function's extent is unknown.
  ValueFlow* flow_at(uint64_t address);
  // Forgets the flows and traces if there are many, so none may be in use.
  void limit_kept_flows();
  const FunctionVariables& variables_of(const Dwarf_Die& function);
  // Those that a unit defines or declares. All of Fortran's units share one table, since a unit
  // does not declare the variables of the modules that it uses.
  const StaticVariables& static_variables_of(DebugUnit& unit);

  Module& module;
  Callees callees;

 private:
  std::map<uint64_t, ValueFlow> flows_;  // by the start of a function
  std::map<std::pair<uint64_t, std::optional<Handover>>, CallTrace> traces_;
  std::unordered_map<void*, FunctionVariables> variables_;
  std::unordered_map<const DebugUnit*, StaticVariables> statics_;
};

}  // namespace footfall::naming
