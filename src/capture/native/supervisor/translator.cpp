#include "capture/native/supervisor/translator.h"

#include <algorithm>
#include <bit>

#include "capture/native/supervisor/address_recorder.h"
#include "capture/native/supervisor/arena.h"
#include "model/basic_blocks.h"

namespace footfall::native {

namespace {

using Role = Instruction::Role;

constexpr size_t kMostInstructions = 64;
// footfall expands a record with up to this many accesses without a loop.
constexpr size_t kUsualBlockAccesses = 8;
constexpr uint16_t kLowRegisters = 0xff;

// The two registers that a block's added code borrows, because the block itself uses neither.
struct Scratch {
  Register cursor = kNoRegister;
  Register temporary = kNoRegister;

  uint16_t bits() const { return 1U << cursor | 1U << temporary; }
};

// What a block's instructions need, added up one at a time.
struct Needs {
  void add(const Instruction& one) {
    used |= one.used;
    words += one.prefetched ? 1 : std::min<size_t>(one.accesses.size(), 2);
    accesses += one.accesses.size();
    pauses |= one.info.mnemonic == ZYDIS_MNEMONIC_PAUSE;
    // Only the first eight registers can take rip's place without a change of length.
    has_low_temporary |= one.is_relative && one.role == Role::kPlain;
    has_temporary |= one.is_relative || one.prefetched || one.shape != BlockShape::kPlain ||
                     one.role == Role::kReturn || one.role == Role::kIndirectJump ||
                     one.role == Role::kIndirectCall;
    for (const Access& access : one.accesses)
      has_temporary |= AddressRecorder::needs_temporary(access.location);
  }

  // rcx and r11 come first, since the check for room and the lookup borrow those anyway.
  std::optional<Scratch> scratch() const {
    uint16_t free = ~used;
    const auto take = [&](uint16_t among, Register preferred, Register last) {
      const uint16_t choices = free & among;
      const uint16_t better = choices & ~(1U << last);
      const auto reg = static_cast<Register>(
          (choices >> preferred & 1) != 0 ? preferred
                                          : std::countr_zero(better != 0 ? better : choices));
      free &= ~(1U << reg);
      return reg;
    };
    Scratch chosen;
    if (has_temporary)
      chosen.temporary = take(has_low_temporary ? kLowRegisters : UINT16_MAX, kR11, kRcx);
    chosen.cursor = take(UINT16_MAX, kRcx, kNoRegister);
    const bool fits = chosen.cursor != kNoRegister &&
                      (!has_temporary || chosen.temporary != kNoRegister) &&
                      words <= kMaxEntryWords && accesses <= kMaxBlockAccesses;
    return fits ? std::optional(chosen) : std::nullopt;
  }

  uint16_t used = 1 << kRsp;
  size_t words = 2;  // at most; with the header and the stack pointer
  size_t accesses = 0;
  bool has_temporary = false;
  bool has_low_temporary = false;
  bool pauses = false;  // Spinning is judged by basic blocks.
};

class BlockTranslator {
 public:
  BlockTranslator(const BlockSource& source, const TranslationOptions& options, Assembler& code,
                  Translation& out)
      : source_(source), options_(options), code_(code), out_(out) {}

  void run() {
    decode();
    if (count_ == 0) {
      emit_prologue(false);
      trap(first_role_ == Role::kUsesGs ? Point::kUsesGs : Point::kRunNatively, source_.pc);
      return;
    }
    const Instruction& last = instructions()[count_ - 1];
    is_recorded_ = !source_.is_kernels || last.role == Role::kReturn;
    emit_prologue(is_recorded_);
    AddressRecorder addresses(code_, scratch_.cursor, scratch_.temporary);
    for (size_t i = 0; i < count_; ++i) emit_instruction(i, addresses);
    emit_exit(last, addresses);
    emit_side_exits();
    if (is_recorded_) define(addresses.words());
  }

 private:
  // They are large, so one array serves every block.
  static std::array<Instruction, kMostInstructions>& instructions() {
    static std::array<Instruction, kMostInstructions> all;
    return all;
  }

  // How far the block goes.
  struct Extent {
    size_t count = 0;
    size_t code_bytes = 0;
    Scratch scratch;
  };

  // A backward branch is mostly taken. Hand-written code may fall from a branch into the next
  // function, which is aligned or follows padding.
  bool may_pass(const Instruction& one) const {
    constexpr uint64_t kFunctionAlignment = 16;
    return one.role == Role::kBranch && one.branch_target() > one.address &&
           one.next() % kFunctionAlignment != 0 && !source_.may_change && !source_.is_kernels &&
           is_plain_branch({reinterpret_cast<const uint8_t*>(one.bytes.data()), one.bytes.size()});
  }

  void decode() {
    Needs needs;
    std::string_view rest = source_.code;
    const bool wants_accesses = !options_.omits_accesses && !source_.is_kernels;
    // A block that has passed a branch ends only with a whole basic block.
    std::optional<Extent> at_branch;
    size_t branches = 0;
    bool goes_on = true;
    for (; goes_on && count_ < kMostInstructions; ++count_) {
      Instruction& one = instructions()[count_];
      if (!one.decode(source_.pc + code_bytes_, rest, wants_accesses)) break;
      if (one.role == Role::kCpuQuery && !options_.traps_cpu_queries) one.role = Role::kPlain;
      if (count_ == 0) first_role_ = one.role;
      if (one.role == Role::kUsesGs || one.role == Role::kUntranslatable) break;
      // The vDSO's returns are recorded by themselves, so that the call stack stays right.
      const bool is_alone =
          one.shape != BlockShape::kPlain || (source_.is_kernels && one.role == Role::kReturn);
      if (count_ > 0 && (is_alone || one.is_locked)) {
        if (at_branch && at_branch->count != count_) at_branch.reset();
        break;
      }
      needs.add(one);
      const std::optional<Scratch> scratch = needs.scratch();
      const bool is_padding = one.info.mnemonic == ZYDIS_MNEMONIC_NOP;
      if (!scratch || (at_branch && (needs.accesses > kUsualBlockAccesses || needs.pauses ||
                                     (is_padding && at_branch->count == count_))))
        break;
      scratch_ = *scratch;
      rest.remove_prefix(one.bytes.size());
      code_bytes_ += one.bytes.size();
      // In code that may change, a store could be to the very next instruction.
      goes_on = one.role == Role::kPlain && !is_alone && !(source_.may_change && one.writes_data);
      if (may_pass(one) && branches++ < Translation::kMostSideExits) {
        at_branch = {count_ + 1, code_bytes_, scratch_};
        goes_on = true;
      }
    }
    if (goes_on && at_branch) {
      count_ = at_branch->count;
      code_bytes_ = at_branch->code_bytes;
      scratch_ = at_branch->scratch;
    }
    // An instruction that cannot be translated now may be replaced by one that can.
    if (count_ == 0)
      code_bytes_ = std::min<size_t>(source_.code.size(), ZYDIS_MAX_INSTRUCTION_LENGTH);
    out_.end_pc = source_.pc + std::max<size_t>(code_bytes_, 1);
  }

  void point(Point::Kind kind, uint64_t pc, uint16_t saved = 0) {
    out_.points.emplace_back(code_.here(), Point{pc, saved, kind});
  }

  void trap(Point::Kind kind, uint64_t pc, uint16_t saved = 0) {
    point(kind, pc, saved);
    code_.trap();
  }

  void point_before(size_t index) {
    const bool is_end = index == count_;
    const Instruction& one = instructions()[is_end ? index - 1 : index];
    point(is_recorded_ ? Point::kInstruction : Point::kEntry, is_end ? one.next() : one.address,
          scratch_.bits());
    out_.points.back().second.completed = index;
    out_.points.back().second.is_repeat = one.shape == BlockShape::kRepeat;
  }

  void link(std::initializer_list<uint8_t> opcode, uint64_t pc) {
    out_.links.push_back({code_.patchable_jump(opcode), pc});
  }
  void jump_to_block(uint64_t pc) { link({0xe9}, pc); }

  // rcx must have been saved.
  void call_routine(uint64_t routine) {
    const uint64_t field = code_.load_code_address(kRcx, code_.here());
    code_.jump(routine);
    code_.aim(field, code_.here());
  }

  void emit_byte_check() {
    constexpr uint16_t kBorrowed = 1 << kRax | 1 << kRcx;
    const uint64_t over = code_.short_jump({0xeb});
    const uint64_t changed = code_.here();
    trap(Point::kChangedCode, source_.pc, kBorrowed);
    code_.land(over);
    code_.save(kRax);
    code_.save(kRcx);
    // Each load is aligned, because the program may have asked the processor to check that.
    for (size_t at = 0, size = 0; at < code_bytes_; at += size) {
      size =
          size_t{1} << std::countr_zero((source_.pc + at) | std::bit_floor(code_bytes_ - at) | 8);
      uint64_t expected = 0;
      std::memcpy(&expected, &source_.code[at], size);
      code_.move_constant(kRax, source_.pc + at);
      point(Point::kEntry, source_.pc, kBorrowed);
      code_.load_unsigned(kRax, {kRax}, size);
      code_.move_constant(kRcx, -expected);
      code_.load_address(kRcx, {kRcx, 0, kRax});
      const uint64_t same = code_.jump_if_rcx_is_zero();
      code_.jump(changed);
      code_.land(same);
    }
    code_.restore(kRax);
    code_.restore(kRcx);
  }

  // Up to the first instruction. If the block has an entry, its header is written by then.
  void emit_prologue(bool has_entry) {
    const bool is_locked = has_entry && instructions()[0].is_locked && !options_.omits_accesses;
    const bool is_hooked = has_entry && source_.hook;
    const bool has_more = source_.may_change || is_locked || is_hooked;
    // The way to the next chunk must be within a short jump of the check for room.
    uint64_t next_chunk = 0;
    uint64_t retry_field = 0;
    const auto emit_next_chunk = [&] {
      next_chunk = code_.here();
      retry_field = code_.load_code_address(kRcx, code_.here());
      code_.jump(routines().next_chunk);
    };
    if (has_entry && !has_more) emit_next_chunk();
    out_.entry = code_.here();
    point(Point::kEntry, source_.pc);
    if (source_.may_change) emit_byte_check();
    // Two points may not have one address.
    if (count_ == 0 || !has_entry) code_.bytes({0x90});
    if (count_ == 0) return;
    if (has_entry) code_.save(kRcx);
    if (is_hooked) {
      code_.store_constant(control_word(FF_HOOK_KIND),
                           static_cast<int32_t>(source_.hook.value_or(0)));
      call_routine(routines().on_call);
    }
    if (is_locked) {
      code_.load(kRcx, control_word(FF_IS_THREADED));
      const uint64_t alone = code_.jump_if_rcx_is_zero();
      call_routine(routines().on_lock);
      code_.land(alone);
    }
    if (has_entry && has_more) {
      const uint64_t over = code_.short_jump({0xeb});
      emit_next_chunk();
      code_.land(over);
    }
    if (has_entry) {
      code_.aim(retry_field, code_.here());
      code_.load_unsigned(kRcx, control_word(FF_CURSOR + 1), 1);
      code_.bytes({0xe3, static_cast<uint8_t>(next_chunk - (code_.here() + 2))});
      if ((scratch_.bits() >> kRcx & 1) == 0) code_.restore(kRcx);
    }
    for (const Register reg : {scratch_.cursor, scratch_.temporary}) {
      if (reg != kNoRegister && !(has_entry && reg == kRcx)) code_.save(reg);
    }
    if (!has_entry) return;
    code_.load(scratch_.cursor, control_word(FF_CURSOR));
    code_.store_constant({scratch_.cursor}, 0);
    header_field_ = code_.here() - sizeof(int32_t);
  }

  void record_varying(const Instruction& one, AddressRecorder& addresses) const {
    if (one.shape == BlockShape::kRepeat) {
      for (const Register reg : {kRcx, kRsi, kRdi}) addresses.store(is_borrowed(reg) ? kRsp : reg);
      return;
    }
    addresses.store_address(one.accesses[0].location);
    if (one.shape == BlockShape::kLanes) {
      addresses.store_mask(one.mask, one.lanes.lanes);
      if (one.lanes.index_bytes != 0) addresses.store_vector(one.vector_index, 8);
    } else if (one.shape == BlockShape::kSaveArea) {
      for (const Register reg : {kRax, kRdx}) addresses.store(reg);
    } else {
      addresses.store(general_register(one.all_operands[1].reg.value));
    }
  }

  // A string instruction that does not use rsi or rdi may have lent it out. Its word means nothing.
  bool is_borrowed(Register reg) const { return (scratch_.bits() >> reg & 1) != 0; }

  // The temporary takes rip's place in the operand.
  void copy_relative(size_t index) {
    const Instruction& one = instructions()[index];
    const auto& raw = one.info.raw;
    code_.move_constant(scratch_.temporary, one.next());
    point_before(index);
    const uint64_t start = code_.here();
    code_.copy(one.bytes);
    uint8_t& modrm = code_.byte_at(start + raw.modrm.offset);
    modrm = (modrm & 0x38) | 0x80 | scratch_.temporary;
    // The bit that extends the base register was ignored, and must now be clear.
    constexpr uint8_t kInvertedB = 0x20;
    const ZydisInstructionEncoding encoding = one.info.encoding;
    if ((one.info.attributes & ZYDIS_ATTRIB_HAS_REX) != 0)
      code_.byte_at(start + raw.rex.offset) &= ~1;
    if (encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && raw.vex.size == 3)
      code_.byte_at(start + raw.vex.offset + 1) |= kInvertedB;
    if (encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
      code_.byte_at(start + raw.xop.offset + 1) |= kInvertedB;
    if (encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
      code_.byte_at(start + raw.evex.offset + 1) |= kInvertedB;
  }

  void load_branch_target(size_t index) {
    const Instruction& one = instructions()[index];
    const ZydisDecodedOperand& operand = one.all_operands[0];
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
      return code_.move(scratch_.temporary, general_register(operand.reg.value));
    const Location location = one.location_of(operand);
    Memory memory{location.base,  static_cast<int32_t>(location.displacement), location.index,
                  location.scale, location.is_in_fs ? kFsPrefix : uint8_t{0},  location.is_short};
    if (location.base == kNoRegister && location.index == kNoRegister) {
      code_.move_constant(scratch_.temporary, location.displacement);
      memory = {.base = scratch_.temporary, .segment = memory.segment};
    }
    point_before(index);
    code_.load(scratch_.temporary, memory);
  }

  // All of the instruction that can fault. What remains of a branch is left to emit_exit().
  void emit_instruction(size_t index, AddressRecorder& addresses) {
    const Instruction& one = instructions()[index];
    const bool is_varying = one.shape != BlockShape::kPlain && !one.accesses.empty();
    if (is_varying) record_varying(one, addresses);
    if (one.prefetched) addresses.store_address(*one.prefetched);
    for (const Access& access : one.accesses) {
      // A step of a string instruction is by rsi in word 1, and by rdi in word 2.
      const uint8_t word = one.shape == BlockShape::kRepeat && access.location.base == kRdi ? 2 : 1;
      accesses_.push_back({is_varying ? EntryValue{0, word} : addresses.record(access.location),
                           access.size, static_cast<uint8_t>(index), access.is_write});
    }
    const auto record_stack = [&](int64_t change) {
      if (is_recorded_) stack_pointer_ = addresses.record({.base = kRsp, .displacement = change});
    };
    switch (one.role) {
      case Role::kBranch:
        if (index + 1 == count_) return;
        side_exits_.push_back({static_cast<uint8_t>(index + 1), addresses.words()});
        return side_exit_fields_.push_back(code_.relative({0x0f, near_opcode(one)}, code_.here()));
      case Role::kIndirectJump:
        if (moves_stack_) record_stack(0);
        return load_branch_target(index);
      case Role::kIndirectCall:
      case Role::kCall:
        record_stack(-8);
        if (one.role == Role::kIndirectCall) load_branch_target(index);
        point_before(index);
        return_address_field_ = code_.push_code_word(code_.here());
        return;
      case Role::kReturn: {
        const auto released = static_cast<int32_t>(
            one.info.operand_count_visible > 0 ? one.all_operands[0].imm.value.u : 0);
        record_stack(8 + released);
        point_before(index);
        code_.pop(scratch_.temporary);
        if (released != 0) code_.load_address(kRsp, {kRsp, released});
        return;
      }
      case Role::kPlain:
      case Role::kInterrupt:
      case Role::kSetsFs:
      case Role::kRequest:
        break;
      default:
        return;
    }
    if (one.is_relative) {
      copy_relative(index);
    } else {
      point_before(index);
      code_.copy(one.bytes);
    }
    if (one.role == Role::kInterrupt) point_before(index + 1);
    if (one.shape == BlockShape::kRepeat) record_varying(one, addresses);
    moves_stack_ |= (one.written >> kRsp & 1) != 0;
    loads_stack_ |= one.info.mnemonic == ZYDIS_MNEMONIC_MOV && (one.written >> kRsp & 1) != 0 &&
                    one.all_operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    addresses.follow(one);
  }

  void restore_scratch(uint16_t except = 0) {
    for (const Register reg : {scratch_.cursor, scratch_.temporary}) {
      if (reg != kNoRegister && (except >> reg & 1) == 0) code_.restore(reg);
    }
  }

  // The target is in the temporary.
  void emit_lookup(bool is_return) {
    code_.store(control_word(FF_TARGET), scratch_.temporary);
    for (const Register reg : {kRcx, kR11}) {
      if (!is_borrowed(reg)) code_.save(reg);
    }
    code_.move_low_16(kR11, scratch_.temporary);
    restore_scratch(kLookupRegisters);
    const bool has_hooks = !options_.omits_accesses;
    const bool may_unwind = is_return ? loads_stack_ : moves_stack_ && return_address_field_ == 0;
    uint64_t hook_returns = 0;
    if (has_hooks && is_return) {
      code_.load(kRcx, control_word(FF_MINUS_WATCHED_SP));
      code_.load_address(kRcx, {kRsp, 0, kRcx});
      hook_returns = code_.jump_if_rcx_is_zero();
    }
    if (has_hooks && may_unwind) call_routine(routines().on_unwind);
    const uint64_t look_up = code_.here();
    code_.load_code_address(kRcx, options_.lookup_table);
    code_.load_signed_32(kR11, {kRcx, 0, kR11, sizeof(int32_t)});
    code_.load_address(kRcx, {kRcx, kLookupTableBytes, kR11});
    code_.jump_to(kRcx);
    if (hook_returns == 0) return;
    code_.land(hook_returns);
    code_.load_code_address(kRcx, look_up);
    code_.jump(routines().on_return);
  }

  void emit_system_call(const Instruction& call) {
    code_.save(kRcx);
    call_routine(routines().on_system_call);
    const uint64_t unwatched = code_.jump_if_rcx_is_zero();
    code_.restore(kRcx);
    trap(Point::kWatchedCall, call.address);
    code_.land(unwatched);
    code_.restore(kRcx);
    point(Point::kSystemCall, call.address);
    code_.bytes({0x0f, 0x05});
    point(Point::kAfterSystemCall, call.next());
    code_.move_constant(kRcx, call.next());
    jump_to_block(call.next());
  }

  static uint8_t near_opcode(const Instruction& branch) {
    return 0x80 | (branch.info.opcode & 0xf);
  }

  void commit(uint8_t words) {
    code_.load_address(scratch_.cursor, {scratch_.cursor, 8 * words});
    code_.store(control_word(FF_CURSOR), scratch_.cursor);
  }

  void emit_side_exits() {
    for (size_t i = 0; i < side_exits_.size(); ++i) {
      const SideExit& exit = side_exits_[i];
      code_.aim(side_exit_fields_[i], code_.here());
      code_.store_constant({scratch_.cursor},
                           static_cast<int32_t>(entry_header(source_.id + 1 + i, exit.words)));
      commit(exit.words);
      restore_scratch();
      jump_to_block(instructions()[exit.instructions - 1].branch_target());
    }
  }

  void emit_exit(const Instruction& last, const AddressRecorder& addresses) {
    if (is_recorded_) commit(addresses.words());
    const bool is_indirect = last.role == Role::kIndirectJump || last.role == Role::kIndirectCall ||
                             last.role == Role::kReturn;
    is_indirect ? emit_lookup(last.role == Role::kReturn) : restore_scratch();
    switch (last.role) {
      case Role::kBranch:
        link({0x0f, near_opcode(last)}, last.branch_target());
        jump_to_block(last.next());
        break;
      case Role::kCountBranch: {
        if (last.info.address_width == 32) code_.bytes({0x67});
        const uint64_t taken = code_.short_jump({last.info.opcode});
        jump_to_block(last.next());
        code_.land(taken);
        jump_to_block(last.branch_target());
        break;
      }
      case Role::kTransaction:
        // A transaction may always abort, and the ring could not be written inside one.
        code_.move_constant(kRax, 0);
        [[fallthrough]];
      case Role::kJump:
      case Role::kCall:
        jump_to_block(last.branch_target());
        break;
      case Role::kSystemCall:
        emit_system_call(last);
        break;
      case Role::kCpuQuery:
        trap(last.info.mnemonic == ZYDIS_MNEMONIC_CPUID ? Point::kCpuid : Point::kXgetbv,
             last.next());
        break;
      case Role::kSetsFs:
      case Role::kRequest:
        trap(last.role == Role::kRequest ? Point::kRequest : Point::kSetsFs, last.next());
        break;
      default:
        if (!is_indirect) jump_to_block(last.next());
    }
    if (return_address_field_ == 0) return;
    while (code_.here() % sizeof(uint64_t) != 0) code_.bytes({0xcc});
    code_.aim(return_address_field_, code_.here());
    code_.number(last.next());
    out_.return_pc = last.next();
  }

  static BlockExit exit_of(Role role) {
    switch (role) {
      case Role::kBranch:
      case Role::kCountBranch:
      case Role::kTransaction:
        return BlockExit::kBranch;
      case Role::kJump:
        return BlockExit::kJump;
      case Role::kIndirectJump:
        return BlockExit::kIndirectJump;
      case Role::kCall:
      case Role::kIndirectCall:
        return BlockExit::kCall;
      case Role::kReturn:
        return BlockExit::kReturn;
      case Role::kSystemCall:
        return BlockExit::kSyscall;
      default:
        return BlockExit::kFallThrough;
    }
  }

  void define(uint8_t words) {
    const auto header = static_cast<uint32_t>(entry_header(source_.id, words));
    std::memcpy(&code_.byte_at(header_field_), &header, sizeof header);
    const Instruction& last = instructions()[count_ - 1];
    std::string lengths(count_, 0);
    for (size_t i = 0; i < count_; ++i)
      lengths[i] = static_cast<char>(instructions()[i].bytes.size());
    out_.definition = {source_.module,
                       source_.pc,
                       static_cast<uint8_t>(exit_of(last.role)),
                       words,
                       std::move(lengths),
                       std::string(source_.code.substr(0, code_bytes_)),
                       {accesses_.begin(), accesses_.end()},
                       stack_pointer_,
                       last.shape,
                       last.lanes,
                       last.info.address_width == 32,
                       last.shape == BlockShape::kSaveArea ? options_.enabled_state : 0,
                       {side_exits_.begin(), side_exits_.end()}};
  }

  const BlockSource& source_;
  const TranslationOptions& options_;
  Assembler& code_;
  Translation& out_;

  size_t count_ = 0;  // of instructions
  size_t code_bytes_ = 0;
  Role first_role_ = Role::kUntranslatable;
  Scratch scratch_;
  bool is_recorded_ = false;
  bool moves_stack_ = false;
  bool loads_stack_ = false;
  uint64_t header_field_ = 0;
  uint64_t return_address_field_ = 0;
  boost::container::small_vector<AccessDefinition, 2 * kUsualBlockAccesses> accesses_;
  std::optional<EntryValue> stack_pointer_;
  boost::container::small_vector<SideExit, Translation::kMostSideExits> side_exits_;
  // The fields of the branches that lead to those.
  boost::container::small_vector<uint64_t, Translation::kMostSideExits> side_exit_fields_;
};

}  // namespace

void translate(const BlockSource& source, const TranslationOptions& options, Assembler& code,
               Translation& out) {
  BlockTranslator(source, options, code, out).run();
}

uint64_t emit_lookup_entry(uint64_t pc, uint64_t otherwise, Assembler& code) {
  code.load(kRcx, control_word(FF_TARGET));
  code.move_constant(kR11, -pc);
  code.load_address(kRcx, {kRcx, 0, kR11});
  const uint64_t same = code.jump_if_rcx_is_zero();
  code.jump(otherwise);
  code.land(same);
  code.restore(kRcx);
  code.restore(kR11);
  return code.patchable_jump({0xe9});
}

}  // namespace footfall::native
