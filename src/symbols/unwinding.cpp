#include "symbols/unwinding.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <cstring>
#include <memory>

namespace footfall {

namespace {

FrameRule::Expression expression_of(const Dwarf_Op* operations, size_t count) {
  FrameRule::Expression expression;
  for (size_t i = 0; i < count; ++i)
    expression.push_back({operations[i].atom, operations[i].number, operations[i].number2});
  return expression;
}

std::optional<FrameRule> rule_in(Dwarf_CFI* table, uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  FrameRule rule;
  const int return_register = dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (static_cast<size_t>(return_register) >= Registers::kCount ||
      dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) {
    return std::nullopt;
  }
  rule.return_register = return_register;
  rule.frame_address = expression_of(operations, count);
  for (size_t number = 0; number < Registers::kCount; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, static_cast<int>(number), room.data(), &operations, &count) !=
        0)
      return std::nullopt;
    if (count > 0) rule.saved.emplace_back(number, expression_of(operations, count));
    // Any other that is undefined counts as kept, since libdw's defaults wrongly lose %rbx.
    if (number == rule.return_register) rule.is_outermost = count == 0 && operations != nullptr;
  }
  return rule;
}

// Evaluates what compilers, linkers and C libraries write in call frame information.
class FrameMachine {
 public:
  FrameMachine(const CallingConvention& convention, const StackCopy& stack,
               const Registers& registers)
      : word_bytes_(convention.word_bytes), stack_(stack), registers_(registers) {}

  std::optional<uint64_t> load(uint64_t address) {
    const uint64_t at = address - stack_.start;
    if (at > stack_.bytes.size() || stack_.bytes.size() - at < word_bytes_) {
      has_left_copy |= address >= stack_.start;
      return std::nullopt;
    }
    uint64_t value = 0;
    std::memcpy(&value, &stack_.bytes[at], word_bytes_);
    return value;
  }

  // `is_value` is set unless the result is the address at which the value lies.
  std::optional<uint64_t> evaluate(const FrameRule::Expression& expression, bool& is_value) {
    is_value = false;
    size_ = 0;
    for (const auto& [code, operand, second] : expression) {
      is_value |= code == DW_OP_stack_value || code == DW_OP_regx;
      if (code != DW_OP_stack_value && !apply(code, operand, second)) return std::nullopt;
    }
    return pop();
  }

  uint64_t frame_address = 0;
  bool has_left_copy = false;

 private:
  bool push(std::optional<uint64_t> value) {
    if (!value || size_ == values_.size()) return false;
    values_[size_++] = word_bytes_ == 4 ? static_cast<uint32_t>(*value) : *value;
    return true;
  }

  std::optional<uint64_t> pop() {
    return size_ > 0 ? std::optional(values_[--size_]) : std::nullopt;
  }

  bool push_register(uint64_t number, uint64_t offset) {
    return registers_.has(number) && push(registers_.values[number] + offset);
  }

  bool apply(uint8_t code, uint64_t operand, uint64_t second) {
    if (code == DW_OP_call_frame_cfa) return push(frame_address);
    if (code == DW_OP_bregx) return push_register(operand, second);
    if (code == DW_OP_regx) return push_register(operand, 0);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return push_register(code - DW_OP_breg0, operand);
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operand);

    const std::optional<uint64_t> right = pop();
    if (!right) return false;
    if (code == DW_OP_plus_uconst) return push(*right + operand);
    if (code == DW_OP_deref) return push(load(*right));
    if (code == DW_OP_drop) return true;

    const std::optional<uint64_t> left = pop();
    if (!left) return false;
    switch (code) {
      case DW_OP_plus:
        return push(*left + *right);
      case DW_OP_minus:
        return push(*left - *right);
      case DW_OP_mul:
        return push(*left * *right);
      case DW_OP_and:
        return push(*left & *right);
      case DW_OP_shl:
        return push(*left << *right % 64);
      case DW_OP_ge:
        return push(static_cast<int64_t>(*left) >= static_cast<int64_t>(*right) ? 1 : 0);
      default:
        return false;
    }
  }

  size_t word_bytes_;
  const StackCopy& stack_;
  const Registers& registers_;
  std::array<uint64_t, 8> values_;
  size_t size_ = 0;
};

Unwound follow_frame_pointer(const CallingConvention& convention, const StackCopy& stack,
                             Registers& registers) {
  if (!registers.has(convention.frame_pointer)) return Unwound::kLost;
  const uint64_t frame = registers.values[convention.frame_pointer];
  FrameMachine machine(convention, stack, registers);
  const std::optional<uint64_t> callers_frame = machine.load(frame);
  const std::optional<uint64_t> pc = machine.load(frame + convention.word_bytes);
  if (frame < registers.values[convention.stack_pointer] || !callers_frame || !pc)
    return Unwound::kLost;
  registers = {*pc & convention.address_mask};
  registers.set(convention.frame_pointer, *callers_frame);
  registers.set(convention.stack_pointer, frame + 2 * convention.word_bytes);
  return registers.pc != 0 ? Unwound::kCaller : Unwound::kOutermost;
}

}  // namespace

std::optional<FrameRule> frame_rule_at(Dwfl_Module* module, uint64_t address) {
  for (const auto table_of : {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi}) {
    Dwarf_Addr bias = 0;
    Dwarf_CFI* table = table_of(module, &bias);
    if (std::optional<FrameRule> rule = rule_in(table, address - bias)) return rule;
  }
  return std::nullopt;
}

Unwound unwind_frame(const FrameRule* rule, const CallingConvention& convention,
                     const StackCopy& stack, Registers& registers) {
  if (rule == nullptr) return follow_frame_pointer(convention, stack, registers);
  if (rule->is_outermost) return Unwound::kOutermost;

  FrameMachine machine(convention, stack, registers);
  const auto failure = [&] {
    return machine.has_left_copy ? Unwound::kBeyondCopy : Unwound::kLost;
  };
  bool is_value = false;
  const std::optional<uint64_t> frame_address = machine.evaluate(rule->frame_address, is_value);
  if (!frame_address) return failure();
  machine.frame_address = *frame_address;

  Registers caller = registers;
  caller.set(convention.stack_pointer, *frame_address);
  for (const auto& [number, expression] : rule->saved) {
    std::optional<uint64_t> value = machine.evaluate(expression, is_value);
    if (value && !is_value) {
      // GCC does not say so when an epilogue has popped a register.
      if (*value < stack.start && number != rule->return_register) continue;
      value = machine.load(*value);
    }
    caller.known &= ~(1U << number);
    if (value) caller.set(number, *value);
  }
  if (!caller.has(rule->return_register)) return failure();
  caller.pc = caller.values[rule->return_register] & convention.address_mask;
  if (caller.pc == 0) return Unwound::kOutermost;
  const uint64_t old_top = registers.values[convention.stack_pointer];
  const uint64_t top = caller.values[convention.stack_pointer];
  if (!rule->is_signal_frame && (top < old_top || (top == old_top && caller.pc == registers.pc)))
    return Unwound::kLost;
  registers = caller;
  return Unwound::kCaller;
}

bool FrameRule::uses_frame_pointer() const {
  if (frame_address.empty()) return false;
  const Operation& first = frame_address[0];
  return first.code == DW_OP_breg6 || (first.code == DW_OP_bregx && first.operand == 6);
}

}  // namespace footfall
