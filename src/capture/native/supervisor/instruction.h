// One of the program's instructions, and what the translator needs to know of it. docs/counting.md
// has the rules for its accesses.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <span>

#include "capture/native/protocol/messages.h"
#include "capture/native/supervisor/assembler.h"

namespace footfall::native {

// Where a memory operand lies, by the registers before its instruction.
struct Location {
  Register base = kNoRegister;
  Register index = kNoRegister;
  uint8_t scale = 1;
  int64_t displacement = 0;  // With neither register it is the address itself.
  bool is_in_fs = false;
  bool is_short = false;        // The address has 32 bits.
  bool has_byte_index = false;  // Only the low 8 bits of the index count.
};

struct Access {
  Location location;
  uint32_t size = 0;
  bool is_write = false;
};

struct Instruction {
  // How the translator must treat it.
  enum class Role : uint8_t {
    kPlain,
    kInterrupt,  // It is copied too, but raises a signal after it has run.
    kBranch,
    kCountBranch,  // loop or jrcxz, which have only a short form
    kJump,
    kIndirectJump,
    kCall,
    kIndirectCall,
    kReturn,
    kSystemCall,
    kTransaction,  // xbegin
    kCpuQuery,     // cpuid or xgetbv
    kSetsFs,
    kRequest,  // the sequence by which libfootfall speaks to a recorder
    kUsesGs,
    kUntranslatable,
  };

  // Returns false if `code` does not start with a whole instruction.
  bool decode(uint64_t at, std::string_view code, bool wants_accesses);

  uint64_t next() const { return address + bytes.size(); }
  std::span<const ZydisDecodedOperand> operands() const {
    return {all_operands.data(), info.operand_count};
  }
  uint64_t branch_target() const { return next() + all_operands[0].imm.value.u; }
  Location location_of(const ZydisDecodedOperand& operand) const;

  uint64_t address = 0;
  std::string_view bytes;
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands;
  Role role = Role::kPlain;
  uint16_t used = 0;     // a bit for each general register
  uint16_t written = 0;  // likewise
  bool is_locked = false;
  bool is_relative = false;  // It has an operand that is relative to rip.
  bool writes_data = false;  // It stores elsewhere than on the stack.

  // In the order that they happen. For another shape than kPlain, they are those of one step or
  // lane.
  boost::container::small_vector<Access, 2> accesses;
  std::optional<Location> prefetched;  // if accesses are wanted
  BlockShape shape = BlockShape::kPlain;
  LaneShape lanes;
  ZydisRegister mask = ZYDIS_REGISTER_NONE;
  ZydisRegister vector_index = ZYDIS_REGISTER_NONE;
};

// The general register that holds `reg`, or kNoRegister.
Register general_register(ZydisRegister reg);

}  // namespace footfall::native
