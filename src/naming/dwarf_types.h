// From the entries of types to names, layouts, and the member at an offset.
#pragma once

#include <map>
#include <unordered_map>

#include "model/data_types.h"
#include "symbols/dwarf.h"

namespace footfall::naming {

// It is empty for void.
using TypeDie = std::optional<Dwarf_Die>;

inline TypeDie type_of(const TypeDie& die) {
  return die ? reference_of(*die, DW_AT_type) : std::nullopt;
}

// Without typedefs and qualifiers.
TypeDie peeled(TypeDie type);
// A Fortran array that can be allocated counts as a pointer to its elements.
bool is_pointer(const TypeDie& type);
bool is_pointer_or_reference(const TypeDie& type);
bool is_struct(const TypeDie& type);
bool is_smart_pointer(const TypeDie& type);
// It is 0 if the type is incomplete.
uint64_t size_of(const TypeDie& type);
bool is_polymorphic(const TypeDie& type);
// The first one if `name` is empty.
TypeDie template_argument(const Dwarf_Die& die, std::string_view name = "");
// The type of the elements of an array or a std::array, however nested; or else the type itself.
TypeDie element_of(TypeDie type);

struct Member {
  std::string_view name;  // It is empty for a base class, and for an anonymous struct or union.
  TypeDie type;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool is_bit_field = false;
};

// It is empty if some member's place is not fixed, as a virtual base's is not.
std::vector<Member> members_of(const Dwarf_Die& type);

// It remembers what it has worked out, for the types of any binaries.
class TypeReader {
 public:
  // With its namespaces. A struct goes by its tag, if it has one.
  std::string name_of(const TypeDie& type, int depth = 0);
  bool are_same(const TypeDie& a, const TypeDie& b) { return name_of(a) == name_of(b); }
  // Whether an `outer` begins with an `inner`, as a derived class does with its base.
  bool begins_with(const TypeDie& outer, const TypeDie& inner);
  // Whether an `inner` is among the members of an `outer`, at any depth.
  bool holds(const TypeDie& outer, const TypeDie& inner) {
    return held_by(outer).contains(name_of(inner));
  }
  bool is_library_class(const TypeDie& type);

  // Sets the label's type and alias. A struct with no name goes by the label's variable.
  void describe(const TypeDie& type, DataLabel& label);

 private:
  using HeldTypes = std::map<std::string, bool>;  // by name: whether it is a struct of the user's

  const HeldTypes& held_by(const TypeDie& type, int depth = 0);
  std::string scope_of(Dwarf_Die die);
  void add_fields(const Dwarf_Die& type, uint64_t offset, const std::string& prefix,
                  std::vector<Field>& fields, int depth);
  DataType layout_of(const TypeDie& type);

  // All of these are by the address of an entry.
  std::unordered_map<void*, std::vector<Dwarf_Die>> children_;
  std::unordered_map<void*, bool> is_library_;
  std::unordered_map<void*, DataType> layouts_;
  std::unordered_map<void*, HeldTypes> held_;
};

}  // namespace footfall::naming
