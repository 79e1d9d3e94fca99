#include "naming/value_flow.h"

#include <bit>
#include <map>
#include <numeric>
#include <set>

namespace footfall::naming {

namespace {

using enum Value::Root;

constexpr uint64_t kCalleeSaved = 0b1111'0000'0011'1000;  // rbx, rsp, rbp, and r12 to r15
constexpr Register kProbeLimit = 11;                      // r11
constexpr size_t kMostStepsFromEntry = 400'000;
constexpr size_t kMostStepsWithBlock = 4000;
constexpr size_t kMostWords = 256;
constexpr uint64_t kLeastAddress = 4096;

// Each instruction has ids of its own for what it makes, and for what differs where paths meet.
Value made_at(size_t index, Register number, bool is_meeting = false) {
  return {kOpaque, static_cast<uint32_t>((2 * index + (is_meeting ? 2 : 1)) * kRegisters + number)};
}

bool may_be_address(Value value) {
  return value.root != kOpaque && value.root != kMultiple &&
         (value.root != kZero || value.offset >= kLeastAddress);
}

uint64_t magnitude(uint64_t value) { return std::min(value, -value); }

// What an index is known to be a multiple of, beside its offset.
uint64_t factor_of(Value index) { return index.root == kMultiple ? index.id : 1; }

Value times(Value value, uint64_t factor) {
  if (value.root == kZero) return {kZero, 0, value.offset * factor};
  const uint64_t whole = std::min<uint64_t>(magnitude(factor), kMaxTypeBytes) * factor_of(value);
  if (whole == 0 || whole >= kMaxTypeBytes) return {kMultiple, 1};
  return {kMultiple, static_cast<uint32_t>(whole), value.offset * factor};
}

}  // namespace

class ValueFlow::Walk {
 public:
  Walk(ValueFlow& flow, const Observer& observer, std::optional<size_t> allocation)
      : flow_(flow), table_(flow.table_), observer_(observer), allocation_(allocation) {}

  // Returns whether it has come to the end of every path.
  bool run(size_t first, MachineState state) {
    run_to_label(first, std::move(state), false);
    while (!pending_.empty() &&
           steps_ < (allocation_ ? kMostStepsWithBlock : kMostStepsFromEntry)) {
      const size_t label = pending_.extract(pending_.begin()).value();
      run_to_label(label, labels_.at(label), true);
    }
    return pending_.empty();
  }

 private:
  void run_to_label(size_t index, MachineState state, bool has_met) {
    state_ = std::move(state);
    has_tested_block_ = false;
    for (index_ = index; index_ < flow_.code_.size() && index_ != allocation_; ++index_, ++steps_) {
      if (!std::exchange(has_met, false) && flow_.code_.is_label(index_)) return go_to(index_);
      const Instruction& instruction = flow_.code_[index_];
      observer_.before(instruction, state_);
      if (observer_.on_access && instruction.memory.kind == Operand::Kind::kMemory)
        observer_.on_access(instruction, state_, address_of(instruction.memory));
      if (instruction.opcode < Opcode::kCall) {
        compute(instruction);
      } else if (!transfer(instruction) || (allocation_ && !state_.holds_block())) {
        return;
      }
    }
  }

  // A pointer that a loop moves on is still in its array.
  Value met(Value known, Value other, size_t label, Register number) {
    if (known == other || (known.is_of_block() && !other.is_of_block())) return known;
    if (other.is_of_block()) return known.is_of_block() ? Value{kInBlock} : other;
    const auto is_index = [](Value value) {
      return value.root == kMultiple || (value.root == kZero && !may_be_address(value));
    };
    if (is_index(known) && is_index(other) &&
        magnitude(other.offset - known.offset) < kMaxTypeBytes) {
      const uint64_t step =
          std::gcd(magnitude(other.offset - known.offset), std::gcd(known.id, other.id));
      return {kMultiple, static_cast<uint32_t>(step), known.offset};
    }
    const auto array_of = [&](Value value) {
      return value.root == kIndexed ? table_.array_of(value) : value;
    };
    const auto step_of = [&](Value value) {
      return value.root == kIndexed ? table_.step_of(value) : 0;
    };
    const Value opaque = made_at(label, number, true);
    const Value first = array_of(known);
    const bool is_moved_on = known != opaque && number != kRsp &&
                             first.has_root_of(array_of(other)) &&
                             (label < index_ || known.root == kIndexed || other.root == kIndexed);
    if (!is_moved_on || (first.root != kOpaque && !may_be_address(first))) return opaque;
    return table_.indexed(first, std::gcd(std::gcd(step_of(known), step_of(other)),
                                          magnitude(array_of(other).offset - first.offset)));
  }

  void go_to(size_t label) {
    const auto [found, is_new] = labels_.try_emplace(label, state_);
    MachineState& known = found->second;
    bool has_changed = is_new;
    for (Register number = 0; number < kRegisters; ++number) {
      Value& value = known.registers[number];
      const Value both = met(value, state_.registers[number], label, number);
      has_changed |= std::exchange(value, both) != both;
    }
    for (auto word = known.memory.begin(); word != known.memory.end();) {
      const auto other = state_.memory.find(word->first);
      const bool is_kept = word->second.is_of_block() ||
                           (other != state_.memory.end() && other->second == word->second);
      has_changed |= !is_kept;
      word = is_kept ? std::next(word) : known.memory.erase(word);
    }
    for (const auto& word : state_.memory)
      has_changed |= word.second.is_of_block() && known.memory.insert(word).second;
    if (has_changed) pending_.insert(label);
  }

  // Returns whether the next instruction may follow.
  bool transfer(const Instruction& instruction) {
    using enum Opcode;
    const Opcode opcode = instruction.opcode;
    if (opcode == kReturn) observer_.on_return(state_.registers[kRax]);
    if (opcode == kReturn || opcode == kStop) return false;
    if (opcode == kCall) {
      const Callee callee = flow_.callees_.of(instruction);
      const Value first = state_.registers[kRdi];
      flow_.clobber(index_, state_);
      if (callee.returns_first_argument) state_.registers[kRax] = first;
      has_tested_block_ = false;
      return !callee.never_returns && !(callee.frees && first.is_of_block());
    }
    if (opcode == kBranchIfNotZero && ends_stack_probe(instruction)) {
      state_.registers[kRsp] = state_.registers[kProbeLimit];
      return true;
    }
    // The paths on which the allocation has failed are left out.
    if (opcode != kBranchIfZero || !has_tested_block_) jump(instruction);
    return opcode != kJump && (opcode != kBranchIfNotZero || !has_tested_block_);
  }

  // Compilers make a large frame in a short loop, which moves the stack pointer down a page at a
  // time until it reaches a limit.
  bool ends_stack_probe(const Instruction& branch) {
    constexpr uint64_t kMostLoopBytes = 32;
    constexpr uint64_t kProbeStep = 4096;
    if (branch.address - branch.to.value > kMostLoopBytes ||
        !state_.registers[kProbeLimit].is_on_stack())
      return false;
    const std::optional<size_t> start = flow_.code_.index_at(branch.to.value);
    if (!start) return false;
    const Instruction& step = flow_.code_[*start];
    return step.to.kind == Operand::Kind::kRegister && step.to.base == kRsp &&
           step.from.kind == Operand::Kind::kImmediate && magnitude(step.from.value) == kProbeStep;
  }

  void jump(const Instruction& instruction) {
    if (instruction.to.kind == Operand::Kind::kImmediate) {
      if (const auto label = flow_.code_.index_at(instruction.to.value)) return go_to(*label);
    } else if (instruction.to.kind != Operand::Kind::kMemory ||
               instruction.to.index != kNoRegister) {
      for (const size_t label : flow_.code_.indirect_labels()) go_to(label);
      steps_ += flow_.code_.indirect_labels().size();
      return;
    }
    if (flow_.callees_.of(instruction).returns_first_argument)
      observer_.on_return(state_.registers[kRdi]);
  }

  Value sum(Value a, Value b, Register target) {
    if (b.root == kZero && (a.is_of_block() || !may_be_address(b))) return a.plus(b.offset);
    if (a.root == kZero && (b.is_of_block() || !may_be_address(a))) return b.plus(a.offset);
    if (a.is_of_block() || b.is_of_block()) return {kInBlock};
    if (a.root == kMultiple && b.root == kMultiple)
      return {kMultiple, std::gcd(a.id, b.id), a.offset + b.offset};
    if (a.root == kMultiple || (b.root != kMultiple && !may_be_address(a))) std::swap(a, b);
    if (b.root == kMultiple && (a.root != kZero || may_be_address(a)))
      return table_.indexed(a, b.id).plus(b.offset);
    return may_be_address(a) && !may_be_address(b) ? table_.indexed(a, 1) : made_at(index_, target);
  }

  Value address_of(const Operand& operand) {
    const Value base = operand.base != kNoRegister ? state_.registers[operand.base] : Value{};
    if (operand.index == kNoRegister) return base.plus(operand.value);
    const Value index = state_.registers[operand.index];
    if (operand.index == operand.base) return times(index, operand.scale + 1).plus(operand.value);
    return sum(base.plus(operand.value), operand.scale == 1 ? index : times(index, operand.scale),
               kRsp);
  }

  Value read(const Operand& operand, unsigned word = 0) {
    switch (operand.kind) {
      case Operand::Kind::kImmediate:
        return {kZero, 0, operand.value};
      case Operand::Kind::kRegister:
      case Operand::Kind::kVector:
        return state_.registers[operand.base + word];
      case Operand::Kind::kMemory: {
        const Value address = address_of(operand).plus(8 * word);
        const uint64_t own =
            address.root == kZero ? flow_.callees_.address_in_slot(address.offset) : 0;
        return own != 0 ? Value{kZero, 0, own} : state_.load(address, table_);
      }
      default:
        return made_at(index_, word);
    }
  }

  void forget(Value address, uint64_t bytes) {
    auto& memory = state_.memory;
    for (auto word = memory.begin(); word != memory.end();) {
      const bool overlaps =
          word->first.has_root_of(address) && word->first.offset - address.offset + 7 < bytes + 7;
      word = overlaps ? memory.erase(word) : std::next(word);
    }
  }

  // A call may change a variable whose address it has been given, so no word that could be a mere
  // number is remembered.
  void store(const Instruction& instruction, Value address, Value value) {
    forget(address, 8);
    if (value.is_of_block()) observer_.on_store(instruction, state_, address, value);
    const bool matters = value.is_of_block() || (address.is_on_stack() && may_be_address(value) &&
                                                 (value.root != kLoaded || allocation_));
    if (matters && state_.memory.size() < kMostWords) state_.memory[address] = value;
  }

  void write(const Instruction& instruction, Value value, unsigned word = 0) {
    if (instruction.to.kind == Operand::Kind::kMemory) {
      store(instruction, address_of(instruction.to).plus(8 * word), value);
    } else if (instruction.to.kind != Operand::Kind::kOther) {
      state_.registers[instruction.to.base + word] = value;
    }
  }

  void move(const Instruction& instruction, const Operand& second, unsigned second_word) {
    const bool has_two = instruction.opcode == Opcode::kPack ||
                         std::min(instruction.to.bytes, instruction.from.bytes) >= 16;
    const Value high = has_two ? read(second, second_word) : Value{};
    if (instruction.writes_memory) forget(address_of(instruction.to), instruction.to.bytes);
    write(instruction, read(instruction.from));
    if (has_two || instruction.to.kind == Operand::Kind::kVector) write(instruction, high, 1);
  }

  Value masked(Value value, Value mask, Register target) {
    const bool aligns = mask.root == kZero && std::has_single_bit(-mask.offset) &&
                        static_cast<int64_t>(mask.offset) < 0;
    if (aligns && value.is_of_block()) return table_.aligned(value, mask.offset);
    return aligns && target == kRsp ? Value{kAlignedStack} : made_at(index_, target);
  }

  void compute(const Instruction& instruction) {
    using enum Opcode;
    Value& stack = state_.registers[kRsp];
    const Register target = instruction.to.base % kRegisters;
    if (instruction.writes_flags) has_tested_block_ = false;
    switch (instruction.opcode) {
      case kMove:
        return move(instruction, instruction.from, 1);
      case kPack:
        return move(instruction, instruction.second, 0);
      case kConditionalMove: {
        const Value other = read(instruction.from);
        if (read(instruction.to).is_of_block()) return;
        return write(instruction, other.is_of_block() ? other : made_at(index_, target));
      }
      case kLoadAddress:
        return write(instruction, instruction.from.kind == Operand::Kind::kMemory
                                      ? address_of(instruction.from)
                                      : made_at(index_, target));
      case kAdd:
        if (instruction.from.kind == Operand::Kind::kImmediate)
          return write(instruction, read(instruction.to).plus(instruction.from.value));
        if (instruction.to.kind == Operand::Kind::kRegister &&
            instruction.from.kind == Operand::Kind::kRegister && instruction.from.base == target)
          return write(instruction, times(read(instruction.to), 2));
        return write(instruction, sum(read(instruction.to), read(instruction.from), target));
      case kSubtract: {
        const Value left = read(instruction.to);
        const Value right = read(instruction.from);
        return write(instruction, right.root == kZero ? left.plus(-right.offset)
                                  : left.is_of_block() && !right.is_of_block()
                                      ? Value{kInBlock}
                                      : made_at(index_, target));
      }
      case kAnd:
        return write(instruction, masked(read(instruction.to), read(instruction.from), target));
      case kMultiply:
        return write(instruction, times(read(instruction.from), instruction.second.value));
      case kPush: {
        const Value value = read(instruction.to);
        stack = stack.plus(-uint64_t{8});
        return store(instruction, stack, value);
      }
      case kPop:
        return write(instruction, state_.load(std::exchange(stack, stack.plus(8)), table_));
      case kLeave:
        stack = std::exchange(state_.registers[kRbp], made_at(index_, kRbp)).plus(8);
        return;
      case kCompareWithZero:
        has_tested_block_ = read(instruction.to).is_of_block();
        return;
      default:
        if (instruction.writes_memory) forget(address_of(instruction.to), instruction.to.bytes);
        for (uint64_t left = instruction.written; left != 0; left &= left - 1) {
          const auto number = static_cast<Register>(std::countr_zero(left));
          state_.registers[number] = made_at(index_, number);
        }
    }
  }

  ValueFlow& flow_;
  ValueTable& table_;
  const Observer& observer_;
  std::optional<size_t> allocation_;  // A path ends where it would allocate another block.
  std::map<size_t, MachineState> labels_;
  std::set<size_t> pending_;
  size_t steps_ = 0;

  size_t index_ = 0;
  MachineState state_;
  bool has_tested_block_ = false;  // The flags say whether the block is null.
};

void ValueFlow::clobber(size_t call, MachineState& state) const {
  for (Register number = 0; number < kRegisters; ++number) {
    if ((kCalleeSaved >> number & 1) == 0) state.registers[number] = made_at(call, number);
  }
}

const ValueFlow::Access* ValueFlow::access_at(uint64_t address) {
  if (!accesses_) {
    auto& accesses = accesses_.emplace();
    const auto keep = [&](const Instruction& instruction, const MachineState& state, Value place) {
      const Value array = place.root == kIndexed ? table_.array_of(place) : place;
      if (array.root == kZero || array.is_on_stack()) {
        accesses.erase(instruction.address);
      } else {
        accesses.insert_or_assign(instruction.address, Access{place, state});
      }
    };
    const Observer observer{[](const auto&...) {}, {}, [](Value) {}, keep};
    if (!Walk(*this, observer, std::nullopt).run(0, MachineState())) accesses.clear();
  }
  const auto found = accesses_->find(address);
  return found != accesses_->end() ? &found->second : nullptr;
}

MachineState ValueFlow::state_before(size_t call) {
  if (!before_calls_) {
    auto& states = before_calls_.emplace();
    const auto keep = [&](const Instruction& instruction, const MachineState& state) {
      if (instruction.opcode == Opcode::kCall) states.insert_or_assign(instruction.address, state);
    };
    const Observer observer{keep, {}, [](Value) {}};
    if (!Walk(*this, observer, std::nullopt).run(0, MachineState())) states.clear();
  }
  const auto found = before_calls_->find(code_[call].address);
  return found != before_calls_->end() ? found->second : MachineState(kOpaque);
}

void ValueFlow::follow_block(size_t call, MachineState state, const Observer& observer) {
  Walk(*this, observer, call).run(call + 1, std::move(state));
}

}  // namespace footfall::naming
