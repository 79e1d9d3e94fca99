// From an address in a running function to the way that its source would write that place.
#pragma once

#include "naming/variables.h"

namespace footfall::naming {

// A part of a variable, or of what a variable points to.
struct Lvalue {
  std::string name;
  TypeDie type;
  uint64_t offset = 0;
  bool is_pointee = false;  // The name is that of a pointer to it.
  uint64_t step = 0;        // An index has added some multiple of this to the offset.
};

using StaticVariables = std::map<uint64_t, Dwarf_Die>;  // by the module's addresses

// The user's variables that one call can see, in the functions that are inlined around it too.
class LvalueFinder {
 public:
  // A function's variables, and the line that it is at.
  using Function = std::pair<const FunctionVariables*, uint32_t>;

  // `functions` are outermost first.
  LvalueFinder(TypeReader& types, const StaticVariables& statics, std::vector<Function> functions,
               uint64_t call)
      : types_(types), statics_(statics), functions_(std::move(functions)), call_(call) {}

  // Returns the pointer, or the library's class, that is at an address.
  std::optional<Lvalue> at(Value address, const Moment& moment, int depth = 0) const;
  // The same for an address at which a block is stored. That may be in a struct of the user's that
  // a library's class holds, as a Mutex does.
  std::optional<Lvalue> holder_at(Value address, const Moment& moment) const;
  // The member of the struct that a function returns, at that offset.
  std::optional<Lvalue> in_result(const Dwarf_Die& function, uint64_t offset) const;
  // Returns the variable, or the whole pointee, that an address is in.
  std::optional<Lvalue> whole_at(Value address, const Moment& moment, int depth) const;
  // Goes down to the pointer, or the library's class, that holds the offset.
  std::optional<Lvalue> narrowed(Lvalue place, bool looks_into_library = false) const;
  // What the pointer at the place points to, within a library's class too.
  TypeDie pointee_at(const Lvalue& place) const;
  bool is_visible(const LocalVariable& variable, uint32_t line, const Location& piece,
                  const Moment& moment) const;

 private:
  std::optional<Member> users_struct_within(TypeDie type, uint64_t offset) const;
  std::optional<Lvalue> in_variable(Value address, const Moment& moment) const;
  std::optional<Lvalue> behind_pointer(Value address, const Moment& moment) const;
  std::optional<Lvalue> in_static_variable(uint64_t address) const;

  TypeReader& types_;
  const StaticVariables& statics_;
  std::vector<Function> functions_;
  uint64_t call_;
};

}  // namespace footfall::naming
