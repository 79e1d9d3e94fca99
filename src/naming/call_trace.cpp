#include "naming/call_trace.h"

#include <elf.h>

#include <algorithm>

#include "model/runtime_code.h"
#include "symbols/symbol_table.h"

namespace footfall::naming {

namespace {

constexpr size_t kMostKeptFlows = 256;
// The variable that takes a block does so soon after the call.
constexpr size_t kMostLooksAtVariables = 300;
// A pointer that is further into a block is one to its end, or to a part of it.
constexpr uint64_t kMostHeaderBytes = 256;

std::optional<ArgumentPlace> as_argument(Value address) {
  constexpr uint32_t kArgumentRegisters = 0b11'1100'0110;  // rdi, rsi, rdx, rcx, r8 and r9
  if (address.root != Value::Root::kEntry || address.id >= kFirstLane ||
      (kArgumentRegisters >> address.id & 1) == 0)
    return std::nullopt;
  return ArgumentPlace{static_cast<Register>(address.id), address.offset};
}

std::optional<Value> value_in(const Location& piece, const Moment& moment) {
  if (piece.kind == Location::Kind::kPointsTo) return std::nullopt;
  return piece.kind == Location::Kind::kValue ? piece.value
                                              : moment.state.load(piece.value, moment.table);
}

// The offsets in a variable's piece that hold the block, with their values.
std::vector<std::pair<uint64_t, Value>> block_words_in(const Location& piece,
                                                       const Moment& moment) {
  std::vector<std::pair<uint64_t, Value>> words;
  if (piece.kind == Location::Kind::kValue && piece.value.is_of_block())
    words.emplace_back(0, piece.value);
  if (piece.kind != Location::Kind::kMemory) return words;
  for (const auto& [address, value] : moment.state.memory) {
    const uint64_t offset = address.offset - piece.value.offset;
    if (value.is_of_block() && address.has_root_of(piece.value) && offset < piece.bytes)
      words.emplace_back(offset, value);
  }
  return words;
}

}  // namespace

ValueFlow* ModuleCode::flow_at(uint64_t address) {
  const std::optional<uint64_t> offset = module.offset_of(address);
  const Module::Code code = offset ? module.code_at(*offset) : Module::Code{};
  if (code.bytes.empty() || code.machine != EM_X86_64) return nullptr;
  return &flows_.try_emplace(code.address, callees, code.bytes, code.address).first->second;
}

void ModuleCode::limit_kept_flows() {
  if (flows_.size() <= kMostKeptFlows) return;
  traces_.clear();
  flows_.clear();
}

const CallTrace& ModuleCode::trace(TypeReader& types, uint64_t return_address, bool is_runtime,
                                   const std::optional<Handover>& handover) {
  limit_kept_flows();
  return traces_
      .try_emplace({return_address, handover}, *this, types, return_address, is_runtime, handover)
      .first->second;
}

const FunctionVariables& ModuleCode::variables_of(const Dwarf_Die& function) {
  return variables_.try_emplace(function.addr, function).first->second;
}

const StaticVariables& ModuleCode::static_variables_of(DebugUnit& unit) {
  const auto [found, is_new] = statics_.try_emplace(unit.is_fortran() ? nullptr : &unit);
  if (!is_new) return found->second;
  for (DebugUnit* one : unit.is_fortran() ? module.units() : std::vector{&unit}) {
    if (one->is_fortran() != unit.is_fortran()) continue;
    for (const auto& [die, own] : one->static_variables()) {
      if (text_of(die).empty()) continue;
      const uint64_t address =
          own ? *own + one->bias() : module.variable_named(demangle(symbol_name_of(die).data()));
      if (address != 0 && (own || !found->second.contains(address))) found->second[address] = die;
    }
  }
  return found->second;
}

CallTrace::CallTrace(ModuleCode& code, TypeReader& types, uint64_t return_address, bool is_runtime,
                     std::optional<Handover> handover)
    : code_(code), is_runtime_(is_runtime), before_(Value::Root::kOpaque) {
  const uint64_t within = return_address - 1;
  unit_ = is_runtime ? nullptr : code.module.unit_at(within);
  if (unit_ != nullptr) scopes_ = unit_->scopes_at(within - unit_->bias());
  if (scopes_.empty() || !scopes_.back().function) unit_ = nullptr;
  if (unit_ == nullptr) scopes_.assign(1, {});
  flow_ = handover || unit_ != nullptr ? code.flow_at(within) : nullptr;
  const std::optional<size_t> call =
      flow_ != nullptr ? flow_->code().index_before(return_address) : std::nullopt;
  if (!call) {
    flow_ = nullptr;
    return;
  }
  call_ = *call;

  if (unit_ != nullptr || (handover && handover->through)) {
    before_ = flow_->state_before(call_);
  } else if (const FrameRule* rule = code.module.rule_at(code.module.offset_of(within).value_or(0));
             rule != nullptr && rule->uses_frame_pointer()) {
    before_.registers[kRbp] = {Value::Root::kAlignedStack, 1};
  }
  if (!before_.registers[kRsp].is_on_stack())
    before_.registers[kRsp] = {Value::Root::kAlignedStack, 2};

  std::vector<LvalueFinder::Function> functions;
  for (size_t scope = scopes_.size(); unit_ != nullptr && scope-- > 0;) {
    if (is_users(scope))
      functions.emplace_back(&code.variables_of(*scopes_[scope].function), scopes_[scope].line);
  }
  if (unit_ != nullptr)
    finder_.emplace(types, code.static_variables_of(*unit_), std::move(functions),
                    within - unit_->bias());
  if (handover) follow(*handover);
}

bool CallTrace::is_users(size_t scope) const {
  const std::string* const file = scopes_[scope].file;
  return !is_runtime_ && (file == nullptr || !is_system_header(*file));
}

Moment CallTrace::moment_at(uint64_t address, const MachineState& state) const {
  Moment moment{address - unit_->bias(), unit_->bias(), state, flow_->table()};
  const std::vector<Location> base =
      code_.variables_of(*scopes_.back().function).frame_base.locate(moment);
  if (!base.empty()) moment.frame_base = base[0].value;
  return moment;
}

// Returns the innermost scope of the call that the instruction is in too.
size_t CallTrace::scope_at(uint64_t address) const {
  if (unit_ == nullptr) return 0;
  const std::vector<DebugUnit::Scope> others = unit_->scopes_at(address - unit_->bias());
  size_t scope = scopes_.size() - 1;
  for (auto other = others.rbegin() + 1; other < others.rend() && scope > 0; ++other, --scope) {
    if (!other->function || other->function->addr != scopes_[scope - 1].function->addr) break;
  }
  return scope;
}

std::optional<Displacement> CallTrace::displacement_of(Value value) const {
  const std::optional<Displacement> own = flow_->table().displacement_of(value);
  if (!own || !given_) return std::nullopt;
  if (!own->is_aligned()) return given_->plus(own->before);
  if (given_->is_aligned()) return std::nullopt;
  return Displacement{given_->before + own->before, own->mask, own->after};
}

void CallTrace::add_store(const Instruction& instruction, const MachineState& state, Value address,
                          Value value) {
  if (address.is_of_block()) return;
  const bool is_outside = !address.is_on_stack();
  is_kept |= is_outside;
  if (is_outside) kept_values_.push_back(value);
  const std::optional<Displacement> displacement = displacement_of(value);
  if (!displacement ||
      (!value.has_root_of({Value::Root::kAlignedBlock, value.id}) &&
       value.offset > kMostHeaderBytes) ||
      !seen_.emplace(&instruction, address.offset).second)
    return;
  Binding binding{std::nullopt, std::nullopt,        *displacement, scope_at(instruction.address),
                  is_outside,   as_argument(address)};
  if (finder_) binding.place = finder_->holder_at(address, moment_at(instruction.address, state));
  if (finder_ && !binding.place && binding.argument && binding.argument->argument == kRdi)
    binding.place = finder_->in_result(*scopes_.back().function, binding.argument->offset);
  if (binding.place) binding.pointee = finder_->pointee_at(*binding.place);
  // A plain local variable is met again, with the scope that it belongs to.
  if (is_outside || (binding.place && !is_pointer(binding.place->type)) ||
      (binding.place && binding.place->name.find_first_of(".[") != std::string::npos))
    return bindings.push_back(std::move(binding));
  // GCC may end a variable's location at the very store that puts the block there.
  if (!binding.place) return;
  MachineState after = state;
  after.memory[address] = value;
  look_at_variables(instruction, after, true);
}

void CallTrace::add_variable(const LocalVariable& variable, size_t scope, uint64_t offset,
                             Value value) {
  if (!seen_.emplace(&variable, offset).second) return;
  const std::optional<Displacement> displacement = displacement_of(value);
  if (is_pointer(variable.type()))
    pointers.push_back({type_of(peeled(variable.type())), displacement, scope});
  if (!displacement || value.offset > kMostHeaderBytes) return;
  if (auto place = finder_->narrowed({std::string(variable.name()), variable.type(), offset}, true))
    bindings.push_back({place, finder_->pointee_at(*place), *displacement, scope});
}

// The new variables are those that are declared on the line of the call.
void CallTrace::look_at_variables(const Instruction& instruction, const MachineState& state,
                                  bool only_new_ones) {
  const Moment moment = moment_at(instruction.address, state);
  for (size_t scope = 0; scope < scopes_.size(); ++scope) {
    if (!is_users(scope)) continue;
    for (const LocalVariable& variable : code_.variables_of(*scopes_[scope].function).all) {
      if (only_new_ones && number_of(variable.die(), DW_AT_decl_line) != scopes_[scope].line)
        continue;
      for (const Location& piece : variable.locate(moment)) {
        for (const auto& [offset, value] : block_words_in(piece, moment)) {
          if (finder_->is_visible(variable, scopes_[scope].line, piece, moment))
            add_variable(variable, scope, piece.offset + offset, value);
        }
      }
    }
  }
}

void CallTrace::look_at_member_calls(const Instruction& instruction, const MachineState& state) {
  const auto add = [&](const LocalVariable& pointer, Value value) {
    if (const std::optional<Displacement> displacement = displacement_of(value);
        displacement && seen_.emplace(&pointer, value.offset).second)
      classes.emplace_back(type_of(peeled(pointer.type())), *displacement);
  };
  const Moment moment = moment_at(instruction.address, state);
  for (const DebugUnit::Scope& scope : unit_->scopes_at(moment.address)) {
    const LocalVariable* const pointer =
        scope.is_inlined ? code_.variables_of(*scope.function).object_pointer() : nullptr;
    if (pointer == nullptr) continue;
    for (const Location& piece : pointer->locate(moment)) {
      if (const std::optional<Value> value = value_in(piece, moment)) add(*pointer, *value);
    }
  }
  if (instruction.opcode != Opcode::kCall) return;
  if (const std::optional<Displacement> given = displacement_of(state.registers[kRsi])) {
    const Value address = state.registers[kRdi];
    const std::optional<Lvalue> place = finder_->at(address, moment);
    if (place && is_smart_pointer(place->type) && seen_.emplace(&instruction, 0).second) {
      bindings.push_back({place, finder_->pointee_at(*place), *given, scope_at(instruction.address),
                          !address.is_on_stack(), as_argument(address)});
    }
  }
  if (!state.registers[kRdi].is_of_block()) return;
  const uint64_t target = code_.callees.of(instruction).address;
  DebugUnit* const unit = code_.module.unit_at(target);
  const TypeDie callee =
      unit != nullptr ? unit->scopes_at(target - unit->bias()).back().function : std::nullopt;
  if (!callee) return;
  const FunctionVariables& variables = code_.variables_of(*callee);
  // A function that returns a class has its result's address first.
  if (const LocalVariable* pointer = variables.object_pointer();
      pointer != nullptr && !is_struct(type_of(callee)))
    add(*pointer, state.registers[kRdi]);
}

void CallTrace::follow(const Handover& handover) {
  given_ = handover.displacement;
  const Instruction& call = flow_->code()[call_];
  const Value block{Value::Root::kBlock};
  MachineState state = before_;
  flow_->clobber(call_, state);
  if (handover.through) {
    const Value address =
        before_.registers[handover.through->argument].plus(handover.through->offset);
    add_store(call, before_, address, block);
    state.memory[address] = block;
  } else {
    state.registers[kRax] = block;
  }

  std::optional<Value> result;
  ValueFlow::Observer observer;
  observer.before = [&](const Instruction& instruction, const MachineState& now) {
    if (instruction.opcode == Opcode::kCall && now.registers[kRdi].is_of_block() &&
        code_.callees.of(instruction).frees)
      freeing_scope = std::min(scope_at(instruction.address), freeing_scope.value_or(SIZE_MAX));
    if (!finder_ || looks_++ > kMostLooksAtVariables) return;
    look_at_variables(instruction, now);
    look_at_member_calls(instruction, now);
  };
  observer.on_store = [this](auto&&... arguments) { add_store(arguments...); };
  observer.on_return = [&](Value value) {
    if (value.is_of_block())
      result = !result || *result == value ? value : Value{Value::Root::kInBlock};
  };
  flow_->follow_block(call_, std::move(state), observer);
  if (!result) return;
  returned = {std::nullopt, displacement_of(*result)};
  is_carved = std::ranges::any_of(kept_values_, [&](Value kept) {
    return kept.root == Value::Root::kInBlock ||
           (kept.has_root_of(*result) && kept.offset > result->offset) ||
           kept.offset > kMostHeaderBytes;
  });
}

Callee CallTrace::callee() const {
  return flow_ != nullptr ? code_.callees.of(flow_->code()[call_]) : Callee{};
}

CallTrace::Owner CallTrace::owner_at(Value address) const {
  const Moment moment = moment_at(flow_->code()[call_].address, before_);
  return {finder_->at(address, moment), as_argument(address)};
}

CallTrace::Owner CallTrace::owner_in(ArgumentPlace argument) const {
  if (!finder_) return {};
  return owner_at(before_.registers[argument.argument].plus(argument.offset));
}

CallTrace::Owner CallTrace::object_of(size_t scope) const {
  const LocalVariable* const pointer =
      finder_ ? code_.variables_of(*scopes_[scope].function).object_pointer() : nullptr;
  if (pointer == nullptr) return {};
  const Moment moment = moment_at(flow_->code()[call_].end() - 1, before_);
  for (const Location& piece : pointer->locate(moment)) {
    if (const std::optional<Value> value = value_in(piece, moment)) return owner_at(*value);
    const std::string_view name = text_of(*piece.target);
    if (!name.empty() && !name.starts_with('_'))
      return {finder_->narrowed({std::string(name), type_of(piece.target), piece.value.offset}),
              {}};
  }
  return {};
}

}  // namespace footfall::naming
