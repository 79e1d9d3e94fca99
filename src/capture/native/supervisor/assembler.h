// Encodes the few x86-64 instructions that the translator adds. None of them changes a flag.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace footfall::native {

// A general register by its number in the encoding.
enum Register : uint8_t {
  kRax,
  kRcx,
  kRdx,
  kRbx,
  kRsp,
  kRbp,
  kRsi,
  kRdi,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kNoRegister,
};

struct Memory {
  Register base = kNoRegister;
  int32_t displacement = 0;
  Register index = kNoRegister;
  uint8_t scale = 1;
  uint8_t segment = 0;    // a prefix byte, or none
  bool is_short = false;  // It has an address of 32 bits.
};

constexpr uint8_t kFsPrefix = 0x64;
constexpr uint8_t kGsPrefix = 0x65;

// A word of the running thread's ThreadControl.
constexpr Memory control_word(int32_t offset) {
  return {.displacement = offset, .segment = kGsPrefix};
}
constexpr Memory saved(Register reg) { return control_word(8 * reg); }

class Assembler {
 public:
  // The program sees `out` at `address`.
  Assembler(uint8_t* out, uint64_t address) : out_(out), start_(address), here_(address) {}

  uint64_t here() const { return here_; }
  uint8_t& byte_at(uint64_t address) const { return out_[address - start_]; }

  void bytes(std::initializer_list<uint8_t> values) {
    for (const uint8_t value : values) byte_at(here_++) = value;
  }
  void copy(std::string_view code) {
    std::memcpy(&byte_at(here_), code.data(), code.size());
    here_ += code.size();
  }
  template <class Number>
  void number(Number value) {
    copy({reinterpret_cast<const char*>(&value), sizeof value});
  }

  void load(Register to, const Memory& from) { with_memory({0x8b}, to, from); }
  void store(const Memory& to, Register from) { with_memory({0x89}, from, to); }
  void store_constant(const Memory& to, int32_t value);
  void load_address(Register to, const Memory& of) { with_memory({0x8d}, to, of); }
  void load_signed_32(Register to, const Memory& from) { with_memory({0x63}, to, from); }
  // The register gets the 1, 2, 4 or 8 bytes, with zeros above them.
  void load_unsigned(Register to, const Memory& from, size_t size);
  void move(Register to, Register from) { with_register({0x8b}, to, from); }
  void move_low_16(Register to, Register from) { with_register({0x0f, 0xb7}, to, from); }
  void move_low_8(Register to, Register from) { with_register({0x0f, 0xb6}, to, from); }
  void move_constant(Register to, uint64_t value);
  void save(Register reg) { store(saved(reg), reg); }
  void restore(Register reg) { load(reg, saved(reg)); }
  void pop(Register to);
  void jump_to(Register target) { with_register({0xff}, Register{4}, target); }
  // The byte after a trap is never a place that a thread can stop at for another reason.
  void trap() { bytes({0xcc, 0x90}); }

  // These end in a 32-bit distance to `target`, and return the address of that field.
  uint64_t relative(std::initializer_list<uint8_t> opcode, uint64_t target);
  uint64_t load_code_address(Register to, uint64_t target);
  uint64_t push_code_word(uint64_t target);
  uint64_t jump(uint64_t target) { return relative({0xe9}, target); }
  // The field lies in one aligned word, so that one store can change it while threads run.
  uint64_t patchable_jump(std::initializer_list<uint8_t> opcode);
  void aim(uint64_t field, uint64_t target) const;

  // A jump of up to 127 bytes forwards, to where land() is called with the result.
  uint64_t short_jump(std::initializer_list<uint8_t> opcode);
  uint64_t jump_if_rcx_is_zero() { return short_jump({0xe3}); }
  void land(uint64_t jump_end) const { byte_at(jump_end - 1) = here_ - jump_end; }

 private:
  void with_memory(std::initializer_list<uint8_t> opcode, Register reg, const Memory& memory,
                   bool is_wide = true);
  void with_register(std::initializer_list<uint8_t> opcode, Register reg, Register other);

  uint8_t* out_;
  uint64_t start_;
  uint64_t here_;
};

}  // namespace footfall::native
