#include "symbols/disassembly.h"

#include <Zydis/Zydis.h>
#include <elf.h>

namespace footfall {

namespace {

ZydisDecoder decoder_for(bool is_64_bit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  return decoder;
}

BlockExit exit_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return BlockExit::kCall;
    case ZYDIS_MNEMONIC_JMP:
      return decoded.raw.imm[0].is_relative != 0 ? BlockExit::kJump : BlockExit::kIndirectJump;
    case ZYDIS_MNEMONIC_XBEGIN:  // these three change the flow only by an abort
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
      return BlockExit::kFallThrough;
    default:
      break;
  }
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
      return BlockExit::kBranch;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSRET:
      return BlockExit::kReturn;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
      return BlockExit::kSyscall;
    default:
      return BlockExit::kFallThrough;
  }
}

}  // namespace

// The code is read from top to bottom. After an epilogue or a jump, the next instruction is taken
// to have the frame that the function had at its first branch.
std::optional<uint64_t> frame_pointer_distance(const Module::Code& function, uint64_t offset) {
  if (function.machine != EM_X86_64) return std::nullopt;
  const ZydisDecoder decoder = decoder_for(true);
  std::optional<uint64_t> distance;
  std::optional<uint64_t> at_first_branch;
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  for (size_t at = 0; at < function.bytes.size(); at += decoded.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(
            &decoder, &function.bytes[at], function.bytes.size() - at, &decoded, operands.data())))
      return std::nullopt;
    if (function.offset + at + decoded.length > offset) return distance;
    const auto is = [&](size_t i, ZydisRegister name) {
      return i < decoded.operand_count_visible && operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
             operands[i].reg.value == name;
    };
    const ZydisMnemonic mnemonic = decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_MOV && is(0, ZYDIS_REGISTER_RBP) && is(1, ZYDIS_REGISTER_RSP)) {
      distance = 0;
      at_first_branch.reset();
    } else if (!distance) {
      continue;
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
      *distance += mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : -8;
    } else if (is(0, ZYDIS_REGISTER_RSP) &&
               (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD)) {
      if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
      *distance +=
          mnemonic == ZYDIS_MNEMONIC_SUB ? operands[1].imm.value.u : -operands[1].imm.value.u;
    } else if (is(0, ZYDIS_REGISTER_RSP) &&
               (mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_CMP)) {
      return std::nullopt;  // It aligns the stack, or probes it in a loop.
    } else if (const BlockExit exit = exit_of(decoded); exit != BlockExit::kFallThrough &&
                                                        exit != BlockExit::kCall &&
                                                        exit != BlockExit::kSyscall) {
      if (!at_first_branch) at_first_branch = distance;
      if (exit != BlockExit::kBranch) distance = at_first_branch;
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> tail_call_after(Module& module, uint64_t return_offset) {
  constexpr size_t kDirectCallBytes = 5;
  const Module::Code caller = module.code_at(return_offset - 1);
  const uint64_t end = return_offset - caller.offset;
  if (caller.machine != EM_X86_64 || end < kDirectCallBytes || end > caller.bytes.size())
    return std::nullopt;
  const auto call = flow_of(caller.bytes.substr(end - kDirectCallBytes, kDirectCallBytes),
                            return_offset - kDirectCallBytes, true);
  if (!call || call->exit != BlockExit::kCall || !call->target) return std::nullopt;
  const Module::Code callee = module.code_at(*call->target);
  if (callee.bytes.empty() || callee.offset != *call->target) return std::nullopt;
  std::optional<uint64_t> jump;
  for (size_t at = 0; at < callee.bytes.size();) {
    const auto flow = flow_of(callee.bytes.substr(at), callee.offset + at, true);
    if (!flow) break;
    const bool leaves = flow->exit == BlockExit::kIndirectJump ||
                        (flow->exit != BlockExit::kCall && flow->target &&
                         *flow->target - callee.offset >= callee.bytes.size());
    if (leaves) jump = callee.offset + (jump ? 0 : at);
    at += flow->length;
  }
  return jump;
}

std::optional<InstructionFlow> flow_of(std::string_view code, uint64_t address, bool is_64_bit) {
  const ZydisDecoder decoder = decoder_for(is_64_bit);
  ZydisDecodedInstruction decoded;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &decoded)))
    return std::nullopt;
  InstructionFlow flow{decoded.length, exit_of(decoded), std::nullopt, false};
  if (flow.exit == BlockExit::kFallThrough) return flow;
  if (decoded.raw.imm[0].is_relative != 0) {
    flow.target = (address + decoded.length + decoded.raw.imm[0].value.u) &
                  (is_64_bit ? UINT64_MAX : UINT32_MAX);
  }
  flow.is_far = flow.exit == BlockExit::kSyscall ||
                decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
                (flow.exit == BlockExit::kReturn && decoded.mnemonic != ZYDIS_MNEMONIC_RET);
  return flow;
}

std::vector<Instruction> disassemble(const Module::Code& code) {
  if (code.machine != EM_X86_64 && code.machine != EM_386) return {};
  const ZydisDecoder decoder = decoder_for(code.machine == EM_X86_64);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const ZydisFormatterProperty padding :
       {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }

  std::vector<Instruction> instructions;
  for (size_t at = 0; at < code.bytes.size();) {
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    std::array<char, 256> text{};
    const bool is_valid =
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, &code.bytes[at], code.bytes.size() - at,
                                            &decoded, operands.data())) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands.data(),
                                                     decoded.operand_count_visible, text.data(),
                                                     text.size(), code.address + at, nullptr));
    instructions.push_back({code.offset + at, code.address + at, is_valid ? text.data() : "(bad)"});
    at += is_valid ? decoded.length : 1;
  }
  return instructions;
}

}  // namespace footfall
