#include "naming/access_types.h"

#include "model/runtime_code.h"

namespace footfall::naming {

TypeDie type_accessed_at(ModuleCode& code, TypeReader& types, uint64_t address) {
  DebugUnit* const unit = code.module.unit_at(address);
  if (unit == nullptr) return std::nullopt;
  const uint64_t own = address - unit->bias();
  const std::vector<DebugUnit::Scope> scopes = unit->scopes_at(own);
  if (scopes.empty() || !scopes.back().function) return std::nullopt;
  std::vector<LvalueFinder::Function> functions;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (scope->file == nullptr || !is_system_header(*scope->file))
      functions.emplace_back(&code.variables_of(*scope->function), scope->line);
  }
  code.limit_kept_flows();
  ValueFlow* const flow = functions.empty() ? nullptr : code.flow_at(address);
  const ValueFlow::Access* const access = flow != nullptr ? flow->access_at(address) : nullptr;
  if (access == nullptr) return std::nullopt;

  Moment moment{own, unit->bias(), access->state, flow->table()};
  const std::vector<Location> base =
      code.variables_of(*scopes.back().function).frame_base.locate(moment);
  if (!base.empty()) moment.frame_base = base[0].value;
  const LvalueFinder finder(types, code.static_variables_of(*unit), std::move(functions), own);
  const std::optional<Lvalue> place = finder.whole_at(access->address, moment, 0);
  return place ? element_of(place->type) : std::nullopt;
}

}  // namespace footfall::naming
