// From a frame's registers to its caller's, over a copy of the stack. libdw reads the call frame
// information; each instruction's rule is kept, so that a sample costs no parsing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

struct Dwfl_Module;

namespace footfall {

// By DWARF's numbers.
struct Registers {
  static constexpr size_t kCount = 32;

  bool has(uint64_t number) const { return number < kCount && (known >> number & 1) != 0; }
  void set(size_t number, uint64_t value) {
    values[number] = value;
    known |= 1U << number;
  }

  uint64_t pc = 0;
  uint32_t known = 0;
  std::array<uint64_t, kCount> values{};
};

struct CallingConvention {
  uint8_t word_bytes;
  uint8_t stack_pointer;
  uint8_t frame_pointer;
  uint64_t address_mask;  // takes a signature off a return address
};

inline constexpr CallingConvention kX64Convention{8, 7, 6, UINT64_MAX};
inline constexpr CallingConvention kX86Convention{4, 4, 5, UINT32_MAX};
inline constexpr CallingConvention kArm64Convention{8, 31, 29, UINT64_MAX >> 16};

struct FrameRule {
  struct Operation {
    uint8_t code;
    uint64_t operand;
    uint64_t second;
  };
  using Expression = std::vector<Operation>;

  // Whether the frame's address is found through x86-64's rbp.
  bool uses_frame_pointer() const;

  Expression frame_address;
  std::vector<std::pair<uint8_t, Expression>> saved;  // other registers keep their values
  uint8_t return_register = 0;
  bool is_outermost = false;
  bool is_signal_frame = false;  // its caller was interrupted, and made no call
};

std::optional<FrameRule> frame_rule_at(Dwfl_Module* module, uint64_t address);

struct StackCopy {
  uint64_t start = 0;
  std::string_view bytes;
};

enum class Unwound { kCaller, kOutermost, kBeyondCopy, kLost };

// Without a rule, it tries the frame pointer.
Unwound unwind_frame(const FrameRule* rule, const CallingConvention& convention,
                     const StackCopy& stack, Registers& registers);

}  // namespace footfall
