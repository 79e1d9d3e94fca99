// One function's machine code, reduced to the operations that move and compute addresses.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

namespace footfall::naming {

// The general registers have x86's numbers. The two 64-bit lanes of each of xmm0 to xmm15 follow.
using Register = uint8_t;
constexpr Register kRax = 0;
constexpr Register kRdx = 2;
constexpr Register kRsp = 4;
constexpr Register kRbp = 5;
constexpr Register kRsi = 6;
constexpr Register kRdi = 7;
constexpr Register kFirstLane = 16;
constexpr Register kRegisters = 48;
constexpr Register kNoRegister = 255;

struct Operand {
  enum class Kind : uint8_t { kOther, kRegister, kVector, kMemory, kImmediate };

  Kind kind = Kind::kOther;
  Register base = kNoRegister;  // the register itself, a vector's low lane, or an address's base
  Register index = kNoRegister;
  uint8_t scale = 0;
  uint16_t bytes = 0;
  uint64_t value = 0;  // the immediate, or the displacement; rip has been added to that
};

enum class Opcode : uint8_t {
  kOther,
  kMove,             // of one word, or of two
  kConditionalMove,  // of one word
  kPack,             // The two sources' first words become a vector.
  kLoadAddress,
  kAdd,
  kSubtract,
  kAnd,
  kMultiply,  // `from` by the constant `second`
  kPush,
  kPop,
  kLeave,
  kCompareWithZero,
  // The rest change the flow.
  kCall,
  kJump,
  kBranchIfZero,
  kBranchIfNotZero,
  kBranch,
  kReturn,
  kStop,
};

struct Instruction {
  uint64_t address = 0;
  uint8_t length = 0;
  Opcode opcode = Opcode::kOther;
  bool writes_flags = false;
  bool writes_memory = false;  // through `to`
  uint64_t written = 0;        // a bit for each register
  Operand to{};                // For a call or a jump, it is the target.
  Operand from{};
  Operand second{};  // source
  Operand memory{};  // whichever of its visible operands is in memory

  uint64_t end() const { return address + length; }
};

// The bytes begin at `address`.
std::optional<Instruction> decode(std::string_view bytes, uint64_t address);

class FunctionCode {
 public:
  // It stops at the first bytes that are no instruction.
  FunctionCode(std::string_view bytes, uint64_t start);

  size_t size() const { return entries_.size(); }
  std::optional<size_t> index_at(uint64_t address) const;
  // The instruction that ends at an address.
  std::optional<size_t> index_before(uint64_t address) const;
  const Instruction& operator[](size_t index);

  // Whether a jump may lead there.
  bool is_label(size_t index) const { return entries_[index].is_label; }
  // Only an indirect jump or an exception can lead to these.
  const std::vector<size_t>& indirect_labels() const { return indirect_labels_; }

 private:
  struct Entry {
    uint32_t offset = 0;
    bool is_label = false;
    uint32_t decoded = 0;  // 1 + an index into decoded_
  };

  std::string_view bytes_;
  uint64_t start_;
  std::vector<Entry> entries_;
  std::vector<size_t> indirect_labels_;
  std::deque<Instruction> decoded_;
};

}  // namespace footfall::naming
