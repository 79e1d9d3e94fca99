#include "naming/callees.h"

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"
#include "symbols/debug_unit.h"
#include "symbols/symbol_table.h"

namespace footfall::naming {

namespace {

Callee callee_named(std::string_view whole, uint64_t address) {
  const std::string_view name = without_parameters(without_clone_suffix(whole));
  const auto is_among = [&](std::string_view list) {
    return std::ranges::count(split(list, ' '), name) > 0;
  };
  return {address,
          is_among("abort exit _exit _Exit err errx longjmp __longjmp_chk siglongjmp pthread_exit "
                   "__assert_fail __stack_chk_fail __cxa_throw __cxa_rethrow _Unwind_Resume "
                   "__cxa_throw_bad_array_new_length std::terminate _gfortran_os_error_at "
                   "_gfortran_runtime_error _gfortran_runtime_error_at") ||
              name.starts_with("std::__throw_"),
          is_among("memset memcpy memmove strcpy strncpy strcat __memset_chk __memcpy_chk "
                   "__memmove_chk __strcpy_chk"),
          name == "free" || name.starts_with("operator delete"),
          name == "malloc" || name.starts_with("operator new") ? kRdi
          : is_among("realloc aligned_alloc memalign")         ? kRsi
          : name == "posix_memalign"                           ? kRdx
                                                               : kNoRegister,
          name == "calloc",
          name == "operator new"};
}

bool is_slot(const Operand& target) {
  return target.kind == Operand::Kind::kMemory && target.base == kNoRegister &&
         target.index == kNoRegister;
}

}  // namespace

uint64_t Callees::address_in_slot(uint64_t slot) {
  const ImportedSymbol* symbol = module_.import_at(slot);
  return symbol != nullptr ? symbol->address : 0;
}

Callee Callees::imported_at(uint64_t slot) {
  const ImportedSymbol* symbol = module_.import_at(slot);
  if (symbol == nullptr) return {};
  if (symbol->name.empty() && symbol->address != 0) return defined_at(symbol->address);
  if (symbol->resolver == 0) return callee_named(demangle(symbol->name.data()), symbol->address);
  const std::string_view name =
      catalog_.function(module_.function_of_address(symbol->resolver)).name;
  return callee_named(name.substr(0, name.find(kResolverSuffix)), 0);
}

Callee Callees::at(uint64_t address) {
  constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
  const uint64_t first =
      address + (module_.bytes_from(address).starts_with(kEndBranch) ? kEndBranch.size() : 0);
  if (const std::optional<Instruction> stub = decode(module_.bytes_from(first), first);
      stub && stub->opcode == Opcode::kJump && is_slot(stub->to))
    return imported_at(stub->to.value);
  return defined_at(address);
}

Callee Callees::defined_at(uint64_t address) {
  Callee callee =
      callee_named(catalog_.function(module_.function_of_address(address)).name, address);
  if (DebugUnit* const unit = module_.unit_at(address)) {
    const std::optional<Dwarf_Die> die = unit->scopes_at(address - unit->bias()).back().function;
    callee.never_returns |= die && has_attribute(*die, DW_AT_noreturn);
  }
  return callee;
}

Callee Callees::of(const Instruction& instruction) {
  const Operand& target = instruction.to;
  if (target.kind != Operand::Kind::kImmediate && !is_slot(target)) return {};
  const auto [found, is_new] = known_.try_emplace(target.value);
  if (is_new) found->second = is_slot(target) ? imported_at(target.value) : at(target.value);
  return found->second;
}

}  // namespace footfall::naming
