// Translates one block of the program: it copies the instructions, and adds the stores that record
// them. Only branches, operands relative to rip, and system calls are rewritten. Calls push the
// program's own return addresses, so its stack is that of a native run.
//
// A block runs on past forward branches while it is short, so that one entry stands for several
// basic blocks. Each of those branches leads to a side exit, which commits the part that has run.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "capture/native/supervisor/instruction.h"

namespace footfall::native {

// A place in translated code at which the supervisor can tell the program's own state.
struct Point {
  enum Kind : uint8_t {
    kEntry,
    kInstruction,  // before one of a block's instructions; the block's entry is not yet committed
    kSystemCall,
    kAfterSystemCall,
    // The rest are traps, where the thread asks for the supervisor.
    kUntranslated,
    kLookupMiss,  // of an indirect branch, whose target is in the ThreadControl
    kWatchedCall,
    kChangedCode,
    kRequest,
    kCpuid,
    kXgetbv,
    kSetsFs,
    kUsesGs,
    kRunNatively,  // The next instruction cannot be translated, and probably faults.
  };

  uint64_t pc = 0;     // the program's next instruction
  uint16_t saved = 0;  // a bit for each register whose own value is in the ThreadControl
  Kind kind{};
  uint8_t completed = 0;  // for kInstruction: how many of the block's instructions have run
  bool is_repeat = false;

  bool is_trap() const { return kind >= kUntranslated; }
};

// The registers that an indirect branch uses until it reaches its target's block.
constexpr uint16_t kLookupRegisters = 1 << kRcx | 1 << kR11;
// A table of 32-bit distances by the low 16 bits of a target, from the trap that follows the table.
constexpr uint64_t kLookupTableBytes = sizeof(int32_t) << 16;
// From a kWatchedCall trap to its kSystemCall point.
constexpr uint64_t kTrapToSystemCall = 11;

struct TranslationOptions {
  bool omits_accesses = false;
  bool traps_cpu_queries = false;
  uint64_t enabled_state = 0;  // XCR0 as the program sees it
  uint64_t lookup_table = 0;
};

struct BlockSource {
  static constexpr size_t kMostBytes = 400;

  uint64_t pc = 0;
  std::string_view code;  // from there on, as far as it can be executed
  uint32_t id = 0;
  uint32_t module = 0;
  bool may_change = false;  // The block must check its bytes each time.
  bool is_kernels = false;  // It is in the vDSO, whose work is not the program's.
  std::optional<uint32_t> hook;
};

struct Translation {
  static constexpr size_t kMostBytes = 8192;
  static constexpr size_t kMostSideExits = 7;

  struct Link {
    uint64_t field;  // a patchable jump, which has yet to be aimed
    uint64_t pc;
  };

  uint64_t entry = 0;
  uint64_t end_pc = 0;
  std::optional<BlockDefinition> definition;  // if the block writes an entry, under its id
  boost::container::small_vector<Link, kMostSideExits + 2> links;
  std::optional<uint64_t> return_pc;                                      // after a call
  boost::container::small_vector<std::pair<uint64_t, Point>, 32> points;  // by rising address
};

// `out` must be empty.
void translate(const BlockSource& source, const TranslationOptions& options, Assembler& code,
               Translation& out);

// Emits the check that an indirect branch is for `pc`; any other goes on to `otherwise`. Returns
// the field of the jump to that block.
uint64_t emit_lookup_entry(uint64_t pc, uint64_t otherwise, Assembler& code);

}  // namespace footfall::native
