#include "capture/native/supervisor/assembler.h"

#include <bit>

namespace footfall::native {

namespace {

constexpr uint8_t kRex = 0x40;
constexpr uint8_t kRexW = 0x48;

uint8_t high_bit(Register reg) { return reg != kNoRegister ? reg >> 3 : 0; }
uint8_t fields(int top, int middle, int low) { return top << 6 | (middle & 7) << 3 | (low & 7); }

}  // namespace

void Assembler::with_memory(std::initializer_list<uint8_t> opcode, Register reg,
                            const Memory& memory, bool is_wide) {
  if (memory.segment != 0) bytes({memory.segment});
  if (memory.is_short) bytes({0x67});
  const uint8_t rex = (is_wide ? kRexW : kRex) | high_bit(reg) << 2 | high_bit(memory.index) << 1 |
                      high_bit(memory.base);
  if (rex != kRex) bytes({rex});
  bytes(opcode);

  // In these fields rsp's number stands for "no index", and rbp's for "no base".
  const bool has_base = memory.base != kNoRegister;
  const bool is_small = memory.displacement == static_cast<int8_t>(memory.displacement);
  const int mode = !has_base || (memory.displacement == 0 && (memory.base & 7) != kRbp) ? 0
                   : is_small                                                           ? 1
                                                                                        : 2;
  if (has_base && memory.index == kNoRegister && (memory.base & 7) != kRsp) {
    bytes({fields(mode, reg, memory.base)});
  } else {
    const bool has_index = memory.index != kNoRegister;
    bytes({fields(mode, reg, kRsp),
           fields(has_index ? std::countr_zero(memory.scale) : 0, has_index ? memory.index : kRsp,
                  has_base ? memory.base : kRbp)});
  }
  if (mode == 1) number(static_cast<int8_t>(memory.displacement));
  if (mode == 2 || !has_base) number(memory.displacement);
}

void Assembler::with_register(std::initializer_list<uint8_t> opcode, Register reg, Register other) {
  bytes({static_cast<uint8_t>(kRexW | high_bit(reg) << 2 | high_bit(other))});
  bytes(opcode);
  bytes({fields(3, reg, other)});
}

void Assembler::store_constant(const Memory& to, int32_t value) {
  with_memory({0xc7}, Register{0}, to);
  number(value);
}

void Assembler::load_unsigned(Register to, const Memory& from, size_t size) {
  if (size >= 4) return with_memory({0x8b}, to, from, size == 8);
  with_memory({0x0f, static_cast<uint8_t>(size == 1 ? 0xb6 : 0xb7)}, to, from, false);
}

void Assembler::move_constant(Register to, uint64_t value) {
  bytes({static_cast<uint8_t>(kRexW | high_bit(to)), static_cast<uint8_t>(0xb8 | (to & 7))});
  number(value);
}

void Assembler::pop(Register to) {
  if (high_bit(to) != 0) bytes({kRex | 1});
  bytes({static_cast<uint8_t>(0x58 | (to & 7))});
}

uint64_t Assembler::relative(std::initializer_list<uint8_t> opcode, uint64_t target) {
  bytes(opcode);
  here_ += sizeof(int32_t);
  aim(here_ - sizeof(int32_t), target);
  return here_ - sizeof(int32_t);
}

uint64_t Assembler::load_code_address(Register to, uint64_t target) {
  return relative({static_cast<uint8_t>(kRexW | high_bit(to) << 2), 0x8d, fields(0, to, kRbp)},
                  target);
}

uint64_t Assembler::push_code_word(uint64_t target) { return relative({0xff, 0x35}, target); }

uint64_t Assembler::patchable_jump(std::initializer_list<uint8_t> opcode) {
  const uint64_t place = (here_ + opcode.size()) % 8;
  if (place == 5) bytes({0x0f, 0x1f, 0x00});
  if (place == 6) bytes({0x66, 0x90});
  if (place == 7) bytes({0x90});
  return relative(opcode, here_);
}

void Assembler::aim(uint64_t field, uint64_t target) const {
  const auto distance = static_cast<int32_t>(target - (field + sizeof(int32_t)));
  std::memcpy(&byte_at(field), &distance, sizeof distance);
}

uint64_t Assembler::short_jump(std::initializer_list<uint8_t> opcode) {
  bytes(opcode);
  bytes({0});
  return here_;
}

}  // namespace footfall::native
