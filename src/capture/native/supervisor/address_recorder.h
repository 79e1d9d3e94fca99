#pragma once

#include <optional>
#include <vector>

#include "capture/native/supervisor/instruction.h"

namespace footfall::native {

// Emits the stores that put one block's addresses into its entry. It follows what each instruction
// does to the registers, so that addresses which differ by a constant share one word.
class AddressRecorder {
 public:
  // `cursor` points at the entry. `temporary` is free for any location that needs_temporary().
  AddressRecorder(Assembler& code, Register cursor, Register temporary)
      : code_(code), cursor_(cursor), temporary_(temporary) {}

  static bool needs_temporary(const Location& location);

  uint8_t words() const { return words_; }

  // The address, before the instruction that comes next.
  EntryValue record(const Location& location);
  // Takes account of an instruction that has been emitted.
  void follow(const Instruction& done);

  // These fill new words, whatever is known already.
  uint8_t store(Register reg);
  void store_address(const Location& location);
  void store_mask(ZydisRegister mask, unsigned lanes);
  void store_vector(ZydisRegister vector, uint8_t words);

 private:
  struct Sum {
    Location location;  // with no displacement
    uint8_t word;
  };

  void compute(const Location& location);
  std::optional<EntryValue> result_of(const Instruction& done) const;

  Assembler& code_;
  Register cursor_;
  Register temporary_;
  uint8_t words_ = 1;
  std::array<std::optional<EntryValue>, kNoRegister + 1> known_{};  // by register
  std::vector<Sum> sums_;
};

}  // namespace footfall::native
