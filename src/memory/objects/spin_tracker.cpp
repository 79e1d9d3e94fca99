#include "memory/objects/spin_tracker.h"

#include <Zydis/Decoder.h>

#include <algorithm>

namespace footfall {

namespace {

// LLVM's OpenMP runtime takes about 100 instructions for a round. A round that polls no memory is
// only a delay, which needs no more than a counter.
constexpr uint32_t kMostRoundInstructions = 256;
constexpr uint32_t kMostDelayInstructions = 16;
// A write through a pointer is to the stack if it is this near to a known access of the stack.
constexpr uint64_t kStackReach = 1024;

uint64_t mixed(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

bool is_one_of(ZydisMnemonic mnemonic, std::initializer_list<ZydisMnemonic> list) {
  return std::ranges::find(list, mnemonic) != list.end();
}

// Optimised code may use rbp for any pointer, but seldom with a negative displacement.
bool is_stack_operand(const ZydisDecodedOperand& operand) {
  return operand.mem.base == ZYDIS_REGISTER_RSP ||
         (operand.mem.base == ZYDIS_REGISTER_RBP && operand.mem.disp.value < 0);
}

bool is_numeric_register(ZydisRegister name) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
  return kind == ZYDIS_REGCLASS_X87 || kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM ||
         kind == ZYDIS_REGCLASS_ZMM;
}

}  // namespace

void SpinCounts::add(const SpinCounts& more) {
  instructions += more.instructions;
  reads += more.reads;
  writes += more.writes;
}

bool SpinTracker::define(BlockId id, const Block& block) {
  if (id >= slots_.size()) slots_.resize(id + size_t{1});
  if (slots_[id].code != 0) free_code_.push_back(slots_[id].code);
  bool pauses = false;
  for (size_t i = 0, at = 0; i < block.retired && at + 1 < block.code.size();
       at += block.lengths[i++])
    pauses |= block.code[at] == 0xf3 && block.code[at + 1] == 0x90;
  slots_[id] = {0, pauses ? 1U : 0U};
  return pauses;
}

SpinTracker::Code SpinTracker::decode(const Block& block) {
  Code code{block.address, {block.function, block.last_source_line}, block.retired,
            false,         block.exit == BlockExit::kSyscall,        {}};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::vector<Operand> kinds(block.lengths.size());
  for (size_t i = 0, at = 0; i < kinds.size(); at += block.lengths[i++]) {
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, block.code.data() + at, block.lengths[i],
                                             &instruction, operands.data()))) {
      code.computes = true;
      continue;
    }
    const ZydisMnemonic name = instruction.mnemonic;
    code.computes |= is_one_of(name, {ZYDIS_MNEMONIC_MUL, ZYDIS_MNEMONIC_IMUL, ZYDIS_MNEMONIC_MULX,
                                      ZYDIS_MNEMONIC_DIV, ZYDIS_MNEMONIC_IDIV});
    code.may_read_clock |= is_one_of(name, {ZYDIS_MNEMONIC_RDTSC, ZYDIS_MNEMONIC_RDTSCP});
    for (const ZydisDecodedOperand& one : std::span(operands.data(), instruction.operand_count)) {
      code.computes |=
          one.type == ZYDIS_OPERAND_TYPE_REGISTER && is_numeric_register(one.reg.value);
      if (one.type == ZYDIS_OPERAND_TYPE_MEMORY && is_stack_operand(one))
        kinds[i] = Operand::kStack;
    }
    const bool stores_constant = name == ZYDIS_MNEMONIC_MOV && kinds[i] != Operand::kStack &&
                                 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (stores_constant ||
        is_one_of(name, {ZYDIS_MNEMONIC_XCHG, ZYDIS_MNEMONIC_CMPXCHG, ZYDIS_MNEMONIC_BTS}))
      kinds[i] = Operand::kFlag;
  }
  for (const BlockAccess& access : block.accesses) {
    code.accesses.emplace_back(
        access, access.instruction < kinds.size() ? kinds[access.instruction] : Operand::kPlain);
  }
  return code;
}

inline const SpinTracker::Code& SpinTracker::code_of(BlockId id) {
  Slot& slot = slots_[id];
  if (slot.code == 0) [[unlikely]] {
    if (free_code_.empty()) {
      code_.emplace_back();
      free_code_.push_back(code_.size());
    }
    slot.code = free_code_.back();
    free_code_.pop_back();
    code_[slot.code - 1] = decode(block_of_(id));
  }
  return code_[slot.code - 1];
}

inline void SpinTracker::extend_round(const Code& code, const uint64_t* record) {
  Round& round = thread_->round;
  uint64_t hash = mixed(round.hash, code.address);
  for (const auto& [access, operand] : code.accesses) {
    const uint64_t address = access.address.in(record);
    hash = mixed(hash, address);
    round.accesses.push_back({address, access.site, operand});
  }
  round.hash = hash;
  round.instructions += code.instructions;
  round.computes |= code.computes;
  round.may_read_clock |= code.may_read_clock;
  round.place = code.place;
  // The steps of a string instruction have accesses but retire nothing.
  if (std::max<size_t>(round.instructions, round.accesses.size()) > kMostRoundInstructions)
    break_round();
}

void SpinTracker::follow(std::span<const uint64_t> records, bool counted) {
  Thread& thread = *thread_;
  for (size_t at = 0; at < records.size(); at += record_words(records[at])) {
    const BlockId id = record_block(records[at]);
    if (thread.is_in_round) extend_round(code_of(id), &records[at]);
    if (slots_[id].pauses == 0) continue;
    if (thread.is_in_round) end_round(counted);
    Round& round = thread.round;
    round.hash = round.repeats = round.instructions = 0;
    round.computes = round.may_read_clock = false;
    round.accesses.clear();
    thread.is_in_round = true;
  }
}

void SpinTracker::end_round(bool counted) {
  Thread& thread = *thread_;
  for (Round& earlier : thread.recent) {
    if (earlier.hash != thread.round.hash) continue;
    earlier.repeats += counted ? 1 : 0;
    return;
  }
  Round& oldest = thread.recent[thread.oldest];
  thread.oldest = (thread.oldest + 1) % thread.recent.size();
  count_repeats(oldest);
  std::swap(oldest, thread.round);
}

bool SpinTracker::is_idle(const Round& round) {
  // A wait with a time limit computes the time.
  if (round.computes && !round.may_read_clock) return false;
  const auto is_near_stack = [&](const Access& access) {
    return std::ranges::any_of(round.accesses, [&](const Access& known) {
      return known.operand == Operand::kStack &&
             access.address - known.address + kStackReach <= 2 * kStackReach;
    });
  };
  size_t flag_writes = 0;
  bool polls = false;
  for (const Access& access : round.accesses) {
    if (!is_write(access.site)) {
      polls |= access.operand != Operand::kStack;
    } else if (access.operand == Operand::kFlag) {
      ++flag_writes;
    } else if (!is_near_stack(access)) {
      return false;
    }
  }
  if (!polls) return flag_writes == 0 && round.instructions <= kMostDelayInstructions;
  // A round with two such writes may have taken a lock and released it.
  return flag_writes <= 1;
}

void SpinTracker::count_repeats(const Round& round) {
  if (round.repeats == 0 || !is_idle(round)) return;
  // The source line of the polling load says more than that of the `pause`, which is in a header.
  const auto poll = std::ranges::find_if(round.accesses, [&](const Access& access) {
    return access.operand != Operand::kStack &&
           catalog_.site(access.site).place.function == round.place.function;
  });
  SpinCounts& counts =
      found_.loops[poll != round.accesses.end() ? catalog_.site(poll->site).place : round.place];
  counts.instructions += round.repeats * round.instructions;
  for (const Access& access : round.accesses) {
    (is_write(access.site) ? counts.writes : counts.reads) += round.repeats;
    found_.accesses[catalog_.site(access.site).instruction_address] += round.repeats;
  }
}

void SpinTracker::end_thread(ThreadId thread) {
  if (const auto ended = threads_.extract(thread)) {
    for (const Round& round : ended.mapped().recent) count_repeats(round);
  }
  thread_ = &unnamed_;
}

ImageSpinning SpinTracker::finish() {
  while (!threads_.empty()) end_thread(threads_.begin()->first);
  for (Round& round : unnamed_.recent) count_repeats(std::exchange(round, {}));
  return std::exchange(found_, {});
}

}  // namespace footfall
