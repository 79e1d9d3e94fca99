#include "capture/native/supervisor/address_recorder.h"

#include <algorithm>

#include "base/error.h"

namespace footfall::native {

namespace {

std::optional<EntryValue> plus(std::optional<EntryValue> value, uint64_t more) {
  if (value) value->offset += more;
  return value;
}

// The register, if the operand is a whole general one.
Register whole_register(const ZydisDecodedOperand& operand) {
  const bool is_whole = operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.size == 64;
  return is_whole ? general_register(operand.reg.value) : kNoRegister;
}

void encode(ZydisEncoderRequest request, Assembler& code) {
  request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
  std::array<char, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize length = bytes.size();
  if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes.data(), &length)))
    throw Error("the recorder cannot save the mask or the indexes of one of its instructions");
  code.copy({bytes.data(), length});
}

void add_register(ZydisEncoderRequest& request, ZydisRegister reg) {
  ZydisEncoderOperand& operand = request.operands[request.operand_count++];
  operand.type = ZYDIS_OPERAND_TYPE_REGISTER;
  operand.reg.value = reg;
}

}  // namespace

bool AddressRecorder::needs_temporary(const Location& location) {
  return location.index != kNoRegister || location.is_in_fs || location.is_short;
}

uint8_t AddressRecorder::store(Register reg) {
  code_.store({cursor_, 8 * words_}, reg);
  return words_++;
}

// Leaves the address in the temporary. Only a short address includes its displacement.
void AddressRecorder::compute(const Location& location) {
  Memory sum{location.base, 0, location.index, location.scale};
  if (location.has_byte_index) {
    code_.move_low_8(temporary_, location.index);
    sum.index = temporary_;
  }
  if (location.is_short) {
    sum.displacement = static_cast<int32_t>(location.displacement);
    sum.is_short = true;
  }
  if (!location.is_in_fs) return code_.load_address(temporary_, sum);
  // The cursor's register holds fs's base for a moment.
  code_.load_address(temporary_, sum);
  code_.load(cursor_, control_word(FF_FS_BASE));
  code_.load_address(temporary_, {temporary_, 0, cursor_});
  code_.load(cursor_, control_word(FF_CURSOR));
}

EntryValue AddressRecorder::record(const Location& location) {
  const auto offset = static_cast<uint64_t>(location.is_short ? 0 : location.displacement);
  if (!needs_temporary(location)) {
    if (location.base == kNoRegister) return {offset, 0};
    std::optional<EntryValue>& known = known_[location.base];
    if (!known) known = EntryValue{0, store(location.base)};
    return {known->offset + offset, known->word};
  }
  const auto is_same = [&](const Sum& sum) {
    const Location& other = sum.location;
    return other.base == location.base && other.index == location.index &&
           other.scale == location.scale && other.is_in_fs == location.is_in_fs;
  };
  const bool can_share = !location.is_short && !location.has_byte_index;
  if (const auto found = std::ranges::find_if(sums_, is_same); can_share && found != sums_.end())
    return {offset, found->word};
  if (location.is_in_fs && location.base == kNoRegister && location.index == kNoRegister) {
    code_.load(temporary_, control_word(FF_FS_BASE));
  } else {
    compute(location);
  }
  if (can_share) sums_.push_back({location, words_});
  return {offset, store(temporary_)};
}

void AddressRecorder::store_address(const Location& location) {
  if (location.base == kNoRegister && !needs_temporary(location)) {
    code_.move_constant(temporary_, location.displacement);
  } else {
    compute(location);
    if (!location.is_short)
      code_.load_address(temporary_, {temporary_, static_cast<int32_t>(location.displacement)});
  }
  store(temporary_);
}

void AddressRecorder::store_mask(ZydisRegister mask, unsigned lanes) {
  constexpr uint8_t kMaskWords = 4;
  if (ZydisRegisterGetClass(mask) != ZYDIS_REGCLASS_MASK) return store_vector(mask, kMaskWords);
  // Every processor with AVX-512 has kmovw, and every one with more than 16 lanes has kmovq.
  ZydisEncoderRequest request{};
  request.mnemonic = lanes <= 16 ? ZYDIS_MNEMONIC_KMOVW : ZYDIS_MNEMONIC_KMOVQ;
  add_register(request,
               static_cast<ZydisRegister>((lanes <= 16 ? ZYDIS_REGISTER_EAX : ZYDIS_REGISTER_RAX) +
                                          int{temporary_}));
  add_register(request, mask);
  encode(request, code_);
  store(temporary_);
}

void AddressRecorder::store_vector(ZydisRegister vector, uint8_t words) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(vector);
  const bool needs_evex = kind == ZYDIS_REGCLASS_ZMM || ZydisRegisterGetId(vector) >= 16;
  ZydisEncoderRequest request{};
  request.mnemonic = kind == ZYDIS_REGCLASS_MMX                    ? ZYDIS_MNEMONIC_MOVQ
                     : needs_evex || __builtin_cpu_supports("avx") ? ZYDIS_MNEMONIC_VMOVUPS
                                                                   : ZYDIS_MNEMONIC_MOVUPS;
  ZydisEncoderOperand& place = request.operands[request.operand_count++];
  place.type = ZYDIS_OPERAND_TYPE_MEMORY;
  place.mem.base = static_cast<ZydisRegister>(ZYDIS_REGISTER_RAX + int{cursor_});
  place.mem.displacement = int64_t{8} * words_;
  place.mem.size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, vector) / 8;
  if (needs_evex) add_register(request, ZYDIS_REGISTER_K0);
  add_register(request, vector);
  encode(request, code_);
  words_ += words;
}

// The new value of the instruction's first operand, where that is a known value plus a constant.
std::optional<EntryValue> AddressRecorder::result_of(const Instruction& done) const {
  const ZydisDecodedOperand& source = done.all_operands[1];
  const std::optional<EntryValue>& before = known_[whole_register(done.all_operands[0])];
  const bool is_constant = source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  switch (done.info.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
      return is_constant ? plus(before, source.imm.value.u) : std::nullopt;
    case ZYDIS_MNEMONIC_SUB:
      return is_constant ? plus(before, -source.imm.value.u) : std::nullopt;
    case ZYDIS_MNEMONIC_MOV:
      return is_constant ? EntryValue{source.imm.value.u, 0} : known_[whole_register(source)];
    case ZYDIS_MNEMONIC_LEA: {
      const Location location = done.location_of(source);
      if (needs_temporary(location) || done.info.address_width != 64) return std::nullopt;
      return plus(location.base == kNoRegister ? EntryValue{} : known_[location.base],
                  location.displacement);
    }
    default:
      return std::nullopt;
  }
}

void AddressRecorder::follow(const Instruction& done) {
  const ZydisMnemonic mnemonic = done.info.mnemonic;
  const Register target =
      done.info.operand_count_visible == 2 ? whole_register(done.all_operands[0]) : kNoRegister;
  const std::optional<EntryValue> result = target != kNoRegister ? result_of(done) : std::nullopt;
  std::optional<EntryValue> stack;
  if (done.info.operand_width == 64) {
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) stack = plus(known_[kRsp], -8);
    if (mnemonic == ZYDIS_MNEMONIC_POP && whole_register(done.all_operands[0]) != kRsp)
      stack = plus(known_[kRsp], 8);
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE) stack = plus(known_[kRbp], 8);
  }
  const auto is_written = [&](Register reg) { return (done.written >> reg & 1) != 0; };
  for (uint8_t reg = 0; reg < kNoRegister; ++reg) {
    if (is_written(Register{reg})) known_[reg].reset();
  }
  std::erase_if(sums_, [&](const Sum& sum) {
    return is_written(sum.location.base) || is_written(sum.location.index);
  });
  if (result) known_[target] = result;
  if (stack) known_[kRsp] = stack;
}

}  // namespace footfall::native
