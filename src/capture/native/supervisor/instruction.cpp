#include "capture/native/supervisor/instruction.h"

#include <algorithm>

namespace footfall::native {

namespace {

using Role = Instruction::Role;

// Rotations that leave rdi as it was, and an exchange of rbx with itself.
constexpr std::string_view kRequestCode =
    "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb";

const ZydisDecoder& decoder() {
  static const ZydisDecoder kDecoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return made;
  }();
  return kDecoder;
}

template <class Value>
bool is_among(Value value, std::initializer_list<Value> values) {
  return std::ranges::find(values, value) != values.end();
}

bool is_memory(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

bool is_relative_to_rip(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
         (operand.mem.base == ZYDIS_REGISTER_RIP || operand.mem.base == ZYDIS_REGISTER_EIP);
}

// These name memory without reading or writing it.
bool is_hint(const ZydisDecodedInstruction& info) {
  return is_among(info.meta.category,
                  {ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_WIDENOP, ZYDIS_CATEGORY_PREFETCH,
                   ZYDIS_CATEGORY_PREFETCHWT1, ZYDIS_CATEGORY_CLFLUSHOPT, ZYDIS_CATEGORY_CLWB,
                   ZYDIS_CATEGORY_CLDEMOTE}) ||
         is_among(info.mnemonic,
                  {ZYDIS_MNEMONIC_CLFLUSH, ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1}) ||
         info.meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
}

Role role_of(const Instruction& one) {
  const ZydisDecodedInstruction& info = one.info;
  for (const ZydisDecodedOperand& operand : one.operands()) {
    const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (is_memory(operand) ? operand.mem.segment == ZYDIS_REGISTER_GS && !is_hint(info)
                           : operand.type == ZYDIS_OPERAND_TYPE_REGISTER && writes &&
                                 operand.reg.value == ZYDIS_REGISTER_GS)
      return Role::kUsesGs;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && writes &&
        operand.reg.value == ZYDIS_REGISTER_FS)
      return Role::kSetsFs;
  }
  if (info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Role::kUntranslatable;
  const bool is_direct = one.all_operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return is_direct ? Role::kJump : Role::kIndirectJump;
    case ZYDIS_MNEMONIC_CALL:
      return is_direct ? Role::kCall : Role::kIndirectCall;
    case ZYDIS_MNEMONIC_RET:
      return Role::kReturn;
    case ZYDIS_MNEMONIC_SYSCALL:
      return Role::kSystemCall;
    case ZYDIS_MNEMONIC_XBEGIN:
      return Role::kTransaction;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
      return Role::kCountBranch;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
      return Role::kInterrupt;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XGETBV:
      return Role::kCpuQuery;
    case ZYDIS_MNEMONIC_WRFSBASE:
      return Role::kSetsFs;
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
      return Role::kUsesGs;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
      return Role::kUntranslatable;
    default:
      return info.meta.category == ZYDIS_CATEGORY_COND_BR && is_direct &&
                     info.operand_count_visible > 0
                 ? Role::kBranch
                 : Role::kPlain;
  }
}

void note_registers(Instruction& one) {
  for (const ZydisDecodedOperand& operand : one.operands()) {
    const auto bit_of = [](ZydisRegister reg) {
      return static_cast<uint16_t>(1U << general_register(reg));
    };
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      one.used |= bit_of(operand.reg.value);
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
        one.written |= bit_of(operand.reg.value);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      const uint16_t registers = bit_of(operand.mem.base) | bit_of(operand.mem.index);
      one.used |= registers;
      // String instructions move their pointers.
      if (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) one.written |= registers;
      one.is_relative |= is_relative_to_rip(operand);
      one.writes_data |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
                         operand.mem.base != ZYDIS_REGISTER_RSP;
      one.is_locked |= one.info.mnemonic == ZYDIS_MNEMONIC_XCHG;
    }
  }
  if (one.info.mnemonic == ZYDIS_MNEMONIC_XLAT) one.used |= 1 << kRax;
  // The kernel answers `int $0x80` in rax, from arguments that Zydis does not list.
  if (one.role == Role::kInterrupt) one.used |= 0xff;
  one.is_locked |= (one.info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0;
}

void list_enter(Instruction& one) {
  const int64_t depth = one.all_operands[1].imm.value.u % 32;
  const int64_t size = one.info.operand_width / 8;
  const auto add = [&](Register base, int64_t slot, bool is_write) {
    one.accesses.push_back(
        {{.base = base, .displacement = -slot * size}, static_cast<uint32_t>(size), is_write});
  };
  add(kRsp, 1, true);
  for (int64_t level = 1; level <= depth; ++level) {
    if (level < depth) add(kRbp, level, false);
    add(kRsp, level + 1, true);
  }
}

// Whether a mask keeps the processor from touching the lanes that it disables.
bool suppresses_lanes(const ZydisDecodedInstruction& info) {
  return info.avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID &&
         !is_among(
             info.meta.exception_class,
             {ZYDIS_EXCEPTION_CLASS_E1NF, ZYDIS_EXCEPTION_CLASS_E2NF, ZYDIS_EXCEPTION_CLASS_E3NF,
              ZYDIS_EXCEPTION_CLASS_E4NF, ZYDIS_EXCEPTION_CLASS_E5NF, ZYDIS_EXCEPTION_CLASS_E6NF,
              ZYDIS_EXCEPTION_CLASS_E9NF, ZYDIS_EXCEPTION_CLASS_E10NF,
              ZYDIS_EXCEPTION_CLASS_E11NF});
}

uint32_t register_bytes(ZydisRegister reg) {
  return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

// Returns whether the instruction has lanes that a mask chooses. If so, it sets all but the access,
// and `size` becomes that of one lane.
bool find_lanes(Instruction& one, const ZydisDecodedOperand& memory, uint32_t& size) {
  const ZydisDecodedInstruction& info = one.info;
  const bool has_opmask = info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                          info.avx.mask.reg != ZYDIS_REGISTER_K0 &&
                          info.avx.mask.reg != ZYDIS_REGISTER_NONE;
  const ZydisDecodedOperand& first = one.all_operands[0];
  uint32_t lanes = 0;
  if (memory.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
    // The low bit of the opcode says whether the indexes have 64 bits.
    one.lanes.index_bytes = (info.opcode & 1) != 0 ? 8 : 4;
    one.lanes.scale = memory.mem.scale;
    one.vector_index = memory.mem.index;
    const ZydisRegister data = one.all_operands[&memory == &first ? 2 : 0].reg.value;
    lanes = std::min(register_bytes(data) / size,
                     register_bytes(one.vector_index) / one.lanes.index_bytes);
    one.mask = has_opmask ? info.avx.mask.reg : one.all_operands[2].reg.value;
  } else if (has_opmask && suppresses_lanes(info)) {
    // A lane of the mask may cover several elements in memory, as in vpdpbusd.
    lanes = std::max<uint32_t>(memory.element_count, 1);
    if (&memory != &first && first.size >= 128 && first.element_count > 0)
      lanes = std::min<uint32_t>(lanes, first.element_count);
    size /= lanes;
    one.mask = info.avx.mask.reg;
    one.lanes.is_packed =
        is_among(info.meta.category, {ZYDIS_CATEGORY_COMPRESS, ZYDIS_CATEGORY_EXPAND});
  } else {
    const uint32_t lane_bytes =
        is_among(info.mnemonic, {ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VPMASKMOVD})   ? 4
        : is_among(info.mnemonic, {ZYDIS_MNEMONIC_VMASKMOVPD, ZYDIS_MNEMONIC_VPMASKMOVQ}) ? 8
        : is_among(info.mnemonic,
                   {ZYDIS_MNEMONIC_MASKMOVQ, ZYDIS_MNEMONIC_MASKMOVDQU, ZYDIS_MNEMONIC_VMASKMOVDQU})
            ? 1
            : 0;
    if (lane_bytes == 0) return false;
    one.mask = one.all_operands[1].reg.value;
    lanes = register_bytes(one.mask) / lane_bytes;
    size = lane_bytes;
  }
  one.lanes.lanes = lanes;
  one.lanes.mask_bytes = has_opmask ? 0 : size;
  return true;
}

BlockShape shape_of(const Instruction& one) {
  const ZydisDecodedInstruction& info = one.info;
  if (info.meta.category == ZYDIS_CATEGORY_STRINGOP &&
      (info.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) !=
          0)
    return BlockShape::kRepeat;
  if (is_among(info.meta.category, {ZYDIS_CATEGORY_XSAVE, ZYDIS_CATEGORY_XSAVEOPT}))
    return BlockShape::kSaveArea;
  if (info.meta.category == ZYDIS_CATEGORY_BITBYTE && info.operand_count_visible == 2 &&
      one.all_operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
    return BlockShape::kBitTest;
  return BlockShape::kPlain;
}

void list_accesses(Instruction& one) {
  const ZydisDecodedInstruction& info = one.info;
  if (is_hint(info)) return;
  if (info.mnemonic == ZYDIS_MNEMONIC_ENTER) return list_enter(one);
  bool is_unknown = info.mnemonic == ZYDIS_MNEMONIC_CLZERO;
  for (const bool is_write : {false, true}) {
    for (const ZydisDecodedOperand& operand : one.operands()) {
      if (!is_memory(operand)) continue;
      uint32_t size = operand.size / 8;
      // A tile's rows depend on its configuration.
      if (size == 0 || (info.meta.category == ZYDIS_CATEGORY_AMX_TILE && size != 64)) {
        is_unknown = true;
        continue;
      }
      one.shape = find_lanes(one, operand, size) ? BlockShape::kLanes : shape_of(one);
      const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
      // Zydis calls a masked store, and xsave's update of its header, a read as well.
      const bool only_writes =
          writes && (one.shape == BlockShape::kLanes || one.shape == BlockShape::kSaveArea);
      const bool reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 && !only_writes;
      if (is_write ? writes : reads)
        one.accesses.push_back({one.location_of(operand), size, is_write});
    }
  }
  if (!is_unknown) return;
  one.accesses.clear();
  one.shape = BlockShape::kUnknownAccesses;
}

}  // namespace

Register general_register(ZydisRegister reg) {
  static const auto kGeneral = [] {
    std::array<Register, ZYDIS_REGISTER_MAX_VALUE + 1> all{};
    for (size_t i = 0; i < all.size(); ++i) {
      const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
                                                                   static_cast<ZydisRegister>(i));
      const bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
      all[i] = is_general ? static_cast<Register>(whole - ZYDIS_REGISTER_RAX) : kNoRegister;
    }
    return all;
  }();
  return static_cast<size_t>(reg) < kGeneral.size() ? kGeneral[reg] : kNoRegister;
}

Location Instruction::location_of(const ZydisDecodedOperand& operand) const {
  const bool is_stack = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                        operand.mem.segment == ZYDIS_REGISTER_SS;
  Location location{
      general_register(operand.mem.base),       general_register(operand.mem.index),
      std::max<uint8_t>(operand.mem.scale, 1),  is_stack ? 0 : operand.mem.disp.value,
      operand.mem.segment == ZYDIS_REGISTER_FS, info.address_width == 32 && !is_stack};
  if (is_relative_to_rip(operand)) location.displacement += static_cast<int64_t>(next());
  if (location.is_short && location.base == kNoRegister && location.index == kNoRegister) {
    location.displacement = static_cast<uint32_t>(location.displacement);
    location.is_short = false;
  }
  const int size = operand.size / 8;
  if (is_stack && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
    location.displacement = -size;
  // pop works out its destination after it has moved the stack pointer.
  if (!is_stack && info.mnemonic == ZYDIS_MNEMONIC_POP && location.base == kRsp)
    location.displacement += size;
  if (info.mnemonic == ZYDIS_MNEMONIC_XLAT) {
    location.index = kRax;
    location.has_byte_index = true;
  }
  return location;
}

bool Instruction::decode(uint64_t at, std::string_view code, bool wants_accesses) {
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(), &info, all_operands.data())))
    return false;
  address = at;
  const bool is_request = code.starts_with(kRequestCode);
  bytes = code.substr(0, is_request ? kRequestCode.size() : info.length);
  role = is_request ? Role::kRequest : role_of(*this);
  used = written = 0;
  is_locked = is_relative = writes_data = false;
  accesses.clear();
  shape = BlockShape::kPlain;
  lanes = {};
  note_registers(*this);
  prefetched.reset();
  if (wants_accesses) list_accesses(*this);
  if (wants_accesses && info.meta.category == ZYDIS_CATEGORY_PREFETCH && is_memory(all_operands[0]))
    prefetched = location_of(all_operands[0]);
  return true;
}

}  // namespace footfall::native
