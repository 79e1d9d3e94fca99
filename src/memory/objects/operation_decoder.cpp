#include "memory/objects/operation_decoder.h"

#include <Zydis/Decoder.h>
#include <Zydis/Mnemonic.h>

#include <algorithm>

namespace footfall {

namespace {

using Work = Operation::Work;

constexpr uint8_t kFirstVector = 17;
constexpr uint8_t kFirstMask = 49;
constexpr uint8_t kFloatStack = 57;  // All of x87's registers count as one.

uint8_t number_of(ZydisRegister name) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(name);
  if (kind == ZYDIS_REGCLASS_FLAGS) return Operation::kFlags;
  if (kind == ZYDIS_REGCLASS_X87) return kFloatStack;
  // A mask of k0 stands for none.
  if (name > ZYDIS_REGISTER_K0 && name <= ZYDIS_REGISTER_K7)
    return kFirstMask + name - ZYDIS_REGISTER_K0;
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 && whole != ZYDIS_REGISTER_RSP)
    return 1 + whole - ZYDIS_REGISTER_RAX;
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
    return kFirstVector + whole - ZYDIS_REGISTER_ZMM0;
  return Operation::kNoSource;
}

// A register for which there is no room is left out.
template <size_t Count>
void add_register(std::array<uint8_t, Count>& list, uint8_t number, uint8_t none) {
  if (number == Operation::kNoSource || std::ranges::count(list, number) > 0) return;
  if (auto* const free = std::ranges::find(list, none); free != list.end()) *free = number;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

Work work_of_vector(std::string_view name) {
  if (has_any(name, {"div", "sqrt"}) && !has_any(name, {"rsqrt"})) return Work::kFloatDivide;
  if (has_any(name, {"mul", "madd", "msub", "cvt", "rsqrt", "rcp", "aes", "sha"}))
    return Work::kFloatMultiply;
  const bool is_of_integers = name.starts_with('p') || name.starts_with("vp");
  if (has_any(name, {"perm", "extr", "insert", "comi", "msk", "round", "rndscale"}) ||
      (!is_of_integers && has_any(name, {"add", "sub", "min", "max", "cmp"})))
    return Work::kFloatAdd;
  return has_any(name, {"mov", "broadcast", "fld", "fst", "fxch"}) ? Work::kMove : Work::kVector;
}

Work work_of(const ZydisDecodedInstruction& info, std::string_view name, bool has_vectors,
             bool has_memory) {
  if ((info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || (name == "xchg" && has_memory) ||
      name == "mfence")
    return Work::kAtomic;
  if (name == "pause") return Work::kPause;
  if (has_any(name, {"syscall", "rdtsc", "cpuid", "xsave", "xrstor", "rdrand", "fsin", "fcos"}))
    return Work::kSerial;
  if (info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) return Work::kBranch;
  if (has_vectors) return work_of_vector(name);
  if (name.ends_with("div")) return Work::kDivide;
  if (has_any(name, {"mul", "crc32", "bsf", "bsr", "pdep", "pext"})) return Work::kMultiply;
  const bool only_moves = name == "mov" || name == "push" || name == "pop" || name == "nop" ||
                          (has_memory && name.starts_with("mov"));
  return only_moves ? Work::kMove : Work::kSimple;
}

}  // namespace

DecodedInstruction decode_instruction(std::span<const uint8_t> bytes) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, operands.data())))
    return {};
  const std::string_view name = ZydisMnemonicGetString(info.mnemonic);
  Operation one;
  bool has_vectors = false;
  bool has_memory = false;
  size_t registers_read = 0;
  for (const ZydisDecodedOperand& operand : std::span(operands.data(), info.operand_count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      const bool is_sum = operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
      has_memory |= !is_sum;
      for (const ZydisRegister part : {operand.mem.base, operand.mem.index}) {
        is_sum ? add_register(one.sources, number_of(part), Operation::kNoSource)
               : add_register(one.address_sources, number_of(part), Operation::kNoSource);
      }
    }
    const uint8_t number =
        operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : 0;
    if (number == Operation::kNoSource) continue;
    has_vectors |= number >= kFirstVector && number <= kFloatStack;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      add_register(one.targets, number, Operation::kNoTarget);
    if (number == Operation::kFlags ? info.cpu_flags->tested == 0
                                    : operand.actions == ZYDIS_OPERAND_ACTION_WRITE)
      continue;
    add_register(one.sources, number, Operation::kNoSource);
    ++registers_read;
  }
  one.work = work_of(info, name, has_vectors, has_memory);
  one.takes_slot = info.meta.category != ZYDIS_CATEGORY_COND_BR;
  if (name.starts_with("movnt") || name.starts_with("vmovnt"))
    one.access = Operation::Access::kStreamingStore;
  if (info.meta.category == ZYDIS_CATEGORY_PREFETCH) one.access = Operation::Access::kPrefetch;

  const bool clears = (has_any(name, {"xor"}) || name == "sub") && registers_read == 2 &&
                      one.sources[1] == Operation::kNoSource && !has_memory;
  // Saved frame pointers are a linked list too, but not the program's.
  if (clears || name == "leave" || name == "nop") {
    one.sources = {};
    one.address_sources = {};
  }
  constexpr ZydisInstructionAttributes kRepeats =
      ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  return {one, (info.attributes & kRepeats) != 0};
}

}  // namespace footfall
