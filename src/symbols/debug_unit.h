#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf.h"

namespace footfall {

// What the units of one binary share.
struct UnitContext {
  Dwarf_Addr bias = 0;  // A module's addresses are this much above those of its debug information.
  std::string_view line_section;
  // It is told of each file that a result may name, with its digest if there is one.
  std::function<void(const std::string& path, const std::string& digest)> on_file;
  // It finds the entries of a skeleton unit, which are in another file.
  std::function<std::optional<Dwarf_Die>(Dwarf_Die skeleton)> open_split_unit;
};

// One compilation unit. Its entries are read when they are first needed. Addresses here are those
// of the debug information.
class DebugUnit {
 public:
  // A function that is running at some address, and its line there.
  struct Scope {
    std::optional<Dwarf_Die> function;  // It is empty if the entries cannot be read.
    const std::string* file = nullptr;  // It is null if the line is unknown.
    uint32_t line = 0;
    bool is_inlined = false;
  };

  struct StaticVariable {
    Dwarf_Die die;
    std::optional<uint64_t> address;  // A declaration has none.
  };

  DebugUnit(const UnitContext& context, const Dwarf_Die& die, bool is_skeleton)
      : context_(context), die_(die), is_skeleton_(is_skeleton) {}

  Dwarf_Addr bias() const { return context_.bias; }
  bool is_fortran() const;
  bool is_rust() const;

  // By the line table alone, which is far less to read.
  Scope line_at(uint64_t address);
  // Innermost first. Only the last is not inlined.
  std::vector<Scope> scopes_at(uint64_t address);
  const std::vector<StaticVariable>& static_variables();

 private:
  struct Call {
    Dwarf_Die die;
    int parent = -1;                 // An inlined call has one.
    bool has_inlined_calls = false;  // They have been added, which is done only for code that runs.
  };

  const std::string* path_of(const char* file);
  const std::string& digest_of(const char* file);
  void index();
  void add_functions(const Dwarf_Die& parent, int depth);
  void add_inlined_calls(const Dwarf_Die& parent, int enclosing, int depth);
  int call_at(uint64_t address);
  int add_call(const Dwarf_Die& die, int enclosing);
  void add_variable(Dwarf_Die die);

  const UnitContext& context_;
  Dwarf_Die die_;  // If the unit is split, this is the skeleton, which has the line table.
  bool is_skeleton_;
  Dwarf_Files* files_ = nullptr;
  std::unordered_map<const char*, std::string> paths_;
  std::optional<std::unordered_map<const char*, std::string>> digests_;
  std::vector<Call> calls_;
  std::map<uint64_t, int> innermost_;  // the call that holds from each address on, or -1
  std::vector<StaticVariable> variables_;
};

}  // namespace footfall
