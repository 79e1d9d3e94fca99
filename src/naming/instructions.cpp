#include "naming/instructions.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <utility>

namespace footfall::naming {

namespace {

ZydisDecoder make_decoder(bool is_minimal) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, is_minimal ? 1 : 0);
  return decoder;
}

Register register_of(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) return whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
    return kFirstLane + 2 * (whole - ZYDIS_REGISTER_ZMM0);
  return kNoRegister;
}

Operand operand_of(const ZydisDecodedOperand& raw, uint64_t end) {
  using enum Operand::Kind;
  const auto bytes = static_cast<uint16_t>(raw.size / 8);
  if (raw.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
    return {.kind = kImmediate, .value = raw.imm.value.u + (raw.imm.is_relative != 0 ? end : 0)};
  if (raw.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    const Register number = register_of(raw.reg.value);
    const auto kind = number < kFirstLane ? kRegister : number < kRegisters ? kVector : kOther;
    return {.kind = kind, .base = number, .bytes = bytes};
  }
  if (raw.type != ZYDIS_OPERAND_TYPE_MEMORY || raw.mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
      raw.mem.segment == ZYDIS_REGISTER_FS || raw.mem.segment == ZYDIS_REGISTER_GS)
    return {};
  return {kMemory,
          register_of(raw.mem.base),
          register_of(raw.mem.index),
          raw.mem.scale,
          bytes,
          raw.mem.disp.value + (raw.mem.base == ZYDIS_REGISTER_RIP ? end : 0)};
}

Opcode opcode_of(const ZydisDecodedInstruction& raw) {
  using enum Opcode;
  switch (raw.mnemonic) {
    // clang-format off
    case ZYDIS_MNEMONIC_MOV: case ZYDIS_MNEMONIC_MOVQ: case ZYDIS_MNEMONIC_VMOVQ:
    case ZYDIS_MNEMONIC_MOVUPS: case ZYDIS_MNEMONIC_VMOVUPS: case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_VMOVAPS: case ZYDIS_MNEMONIC_MOVDQU: case ZYDIS_MNEMONIC_VMOVDQU:
    case ZYDIS_MNEMONIC_MOVDQA: case ZYDIS_MNEMONIC_VMOVDQA: case ZYDIS_MNEMONIC_VMOVDQA64:
    case ZYDIS_MNEMONIC_VMOVDQU64: case ZYDIS_MNEMONIC_VMOVDQU8:
      return kMove;
    case ZYDIS_MNEMONIC_PUNPCKLQDQ: case ZYDIS_MNEMONIC_VPUNPCKLQDQ: case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_VMOVLHPS: case ZYDIS_MNEMONIC_MOVHPS: case ZYDIS_MNEMONIC_VMOVHPS:
    case ZYDIS_MNEMONIC_PINSRQ: case ZYDIS_MNEMONIC_VPINSRQ: case ZYDIS_MNEMONIC_MOVDDUP:
    case ZYDIS_MNEMONIC_VMOVDDUP: case ZYDIS_MNEMONIC_VPBROADCASTQ:
      return kPack;
    case ZYDIS_MNEMONIC_LEA: return kLoadAddress;
    case ZYDIS_MNEMONIC_ADD: return kAdd;
    case ZYDIS_MNEMONIC_SUB: return kSubtract;
    case ZYDIS_MNEMONIC_AND: return kAnd;
    case ZYDIS_MNEMONIC_IMUL: case ZYDIS_MNEMONIC_SHL: return kMultiply;
    case ZYDIS_MNEMONIC_PUSH: return kPush;
    case ZYDIS_MNEMONIC_POP: return kPop;
    case ZYDIS_MNEMONIC_LEAVE: return kLeave;
    case ZYDIS_MNEMONIC_TEST: case ZYDIS_MNEMONIC_CMP: return kCompareWithZero;
    case ZYDIS_MNEMONIC_CALL: return kCall;
    case ZYDIS_MNEMONIC_JMP: return kJump;
    case ZYDIS_MNEMONIC_JZ: return kBranchIfZero;
    case ZYDIS_MNEMONIC_JNZ: return kBranchIfNotZero;
    case ZYDIS_MNEMONIC_RET: return kReturn;
    case ZYDIS_MNEMONIC_UD2: case ZYDIS_MNEMONIC_HLT: case ZYDIS_MNEMONIC_INT3: return kStop;
    // clang-format on
    default:
      return raw.meta.category == ZYDIS_CATEGORY_COND_BR ? kBranch
             : raw.meta.category == ZYDIS_CATEGORY_CMOV  ? kConditionalMove
                                                         : kOther;
  }
}

// Some forms of a mnemonic do not do what its opcode stands for.
void check_form(const ZydisDecodedInstruction& raw, std::vector<Operand> operands,
                Instruction& out) {
  using enum Operand::Kind;
  if (out.opcode == Opcode::kPack) {
    const bool sets_high_lane = operands.back().kind != kImmediate || operands.back().value == 1;
    if (operands.back().kind == kImmediate) operands.pop_back();
    const bool duplicates = raw.mnemonic == ZYDIS_MNEMONIC_MOVDDUP ||
                            raw.mnemonic == ZYDIS_MNEMONIC_VMOVDDUP ||
                            raw.mnemonic == ZYDIS_MNEMONIC_VPBROADCASTQ;
    out.second = operands.back();
    out.from = duplicates ? out.second : operands[operands.size() - 2];
    if (out.to.kind != kVector || !sets_high_lane) out.opcode = Opcode::kOther;
  } else if (raw.mnemonic == ZYDIS_MNEMONIC_XOR && out.from.kind == kRegister &&
             out.to.kind == kRegister && out.to.base == out.from.base) {
    out.opcode = Opcode::kMove;
    out.from = {.kind = kImmediate};
  } else if (out.opcode == Opcode::kMultiply) {
    out.second = operands.back();
    if (raw.mnemonic == ZYDIS_MNEMONIC_SHL) {
      out.from = out.to;
      out.second.value = uint64_t{1} << out.second.value % 64;
    }
    if (out.second.kind != kImmediate) out.opcode = Opcode::kOther;
  } else if (out.opcode == Opcode::kCompareWithZero) {
    const bool is_with_zero = raw.mnemonic == ZYDIS_MNEMONIC_TEST
                                  ? out.from.kind == kRegister && out.from.base == out.to.base
                                  : out.from.kind == kImmediate && out.from.value == 0;
    if (!is_with_zero) out.opcode = Opcode::kOther;
  }
  // Code that is not position-independent loads an address as a 32-bit immediate.
  const bool loads_constant = out.opcode == Opcode::kMove && out.to.kind == kRegister &&
                              out.to.bytes == 4 && out.from.kind == kImmediate;
  const bool needs_word = out.opcode < Opcode::kPush || out.opcode == Opcode::kCompareWithZero;
  if (needs_word && !loads_constant && (out.to.bytes < 8 || out.to.kind == kOther))
    out.opcode = Opcode::kOther;
}

}  // namespace

std::optional<Instruction> decode(std::string_view bytes, uint64_t address) {
  static const ZydisDecoder kDecoder = make_decoder(false);
  ZydisDecodedInstruction raw;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&kDecoder, bytes.data(), bytes.size(), &raw, all.data())))
    return std::nullopt;
  Instruction out{address, raw.length, opcode_of(raw)};
  std::vector<Operand> operands;
  for (size_t i = 0; i < raw.operand_count; ++i) {
    const Operand operand = operand_of(all[i], out.end());
    const bool is_register = all[i].type == ZYDIS_OPERAND_TYPE_REGISTER;
    const ZydisRegisterClass family =
        ZydisRegisterGetClass(is_register ? all[i].reg.value : ZYDIS_REGISTER_NONE);
    if (i < raw.operand_count_visible && (i == 0 || family != ZYDIS_REGCLASS_MASK))
      operands.push_back(operand);
    if ((all[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    out.writes_flags |= family == ZYDIS_REGCLASS_FLAGS;
    out.writes_memory |=
        i == 0 && raw.operand_count_visible > 0 && operand.kind == Operand::Kind::kMemory;
    if (operand.kind == Operand::Kind::kRegister) out.written |= uint64_t{1} << operand.base;
    if (operand.kind == Operand::Kind::kVector) out.written |= uint64_t{3} << operand.base;
  }
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::kMemory) out.memory = operand;
  }
  if (!operands.empty()) out.to = operands[0];
  if (operands.size() > 1) out.from = operands[1];
  check_form(raw, std::move(operands), out);
  return out;
}

FunctionCode::FunctionCode(std::string_view bytes, uint64_t start) : bytes_(bytes), start_(start) {
  static const ZydisDecoder kDecoder = make_decoder(true);
  std::vector<uint64_t> targets;
  std::vector<size_t> after_jumps;
  bool has_jumped = false;
  ZydisDecodedInstruction raw;
  for (uint32_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
           &kDecoder, nullptr, bytes.data() + at, bytes.size() - at, &raw));
       at += raw.length) {
    if (raw.raw.imm[0].is_relative != 0 && raw.mnemonic != ZYDIS_MNEMONIC_CALL)
      targets.push_back(start + at + raw.length + raw.raw.imm[0].value.s);
    if (raw.mnemonic != ZYDIS_MNEMONIC_NOP) {
      const bool jumps = raw.mnemonic == ZYDIS_MNEMONIC_JMP || raw.mnemonic == ZYDIS_MNEMONIC_RET;
      if (std::exchange(has_jumped, jumps)) after_jumps.push_back(entries_.size());
    }
    entries_.push_back({at});
  }
  for (const uint64_t target : targets) {
    if (const std::optional<size_t> index = index_at(target)) entries_[*index].is_label = true;
  }
  for (const size_t index : after_jumps) {
    if (!std::exchange(entries_[index].is_label, true)) indirect_labels_.push_back(index);
  }
}

std::optional<size_t> FunctionCode::index_at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(entries_, address - start_, {}, &Entry::offset);
  if (found == entries_.end() || found->offset != address - start_) return std::nullopt;
  return found - entries_.begin();
}

std::optional<size_t> FunctionCode::index_before(uint64_t address) const {
  const std::optional<size_t> next = index_at(address);
  return next > 0U ? std::optional(*next - 1) : std::nullopt;
}

const Instruction& FunctionCode::operator[](size_t index) {
  Entry& entry = entries_[index];
  if (entry.decoded == 0) {
    const uint64_t address = start_ + entry.offset;
    decoded_.push_back(decode(bytes_.substr(entry.offset), address)
                           .value_or(Instruction{address, 1, Opcode::kStop}));
    entry.decoded = decoded_.size();
  }
  return decoded_[entry.decoded - 1];
}

}  // namespace footfall::naming
