#include "formats/perf/stack_builder.h"

#include <linux/perf_event.h>

namespace footfall {

namespace {

using enum CodeMap::Role;

constexpr auto kUserDeferred = static_cast<uint64_t>(-640);  // newer than some headers
constexpr uint8_t kPc = 0xfe;
constexpr uint8_t kNoUse = 0xff;

// DWARF's number for each of perf's registers.
constexpr std::array<uint8_t, 24> kX64Numbers = {
    0,      3,      2,      1,      4, 5, 6,  7,  kPc, kNoUse, kNoUse, kNoUse,
    kNoUse, kNoUse, kNoUse, kNoUse, 8, 9, 10, 11, 12,  13,     14,     15};
constexpr std::array<uint8_t, 9> kX86Numbers = {0, 3, 1, 2, 6, 7, 5, 4, kPc};

// Returns null for an architecture whose stacks cannot be unwound.
const CallingConvention* convention_of(std::string_view architecture, bool is_short) {
  if (architecture == "aarch64" || architecture == "arm64")
    return is_short ? nullptr : &kArm64Convention;
  const bool is_x86 =
      architecture.empty() || architecture == "x86_64" || architecture.ends_with("86");
  return !is_x86 ? nullptr : is_short ? &kX86Convention : &kX64Convention;
}

Registers registers_in(perf::Words values, uint64_t mask, const CallingConvention& convention) {
  const std::span<const uint8_t> x86 =
      convention.word_bytes == 8 ? std::span<const uint8_t>(kX64Numbers) : kX86Numbers;
  Registers registers;
  for (size_t i = 0; i < values.size(); ++i, mask &= mask - 1) {
    const size_t place = std::countr_zero(mask);
    const size_t number = &convention == &kArm64Convention
                              ? (place == Registers::kCount ? kPc : place)
                          : place < x86.size() ? x86[place]
                                               : kNoUse;
    const uint64_t value =
        convention.word_bytes == 4 ? static_cast<uint32_t>(values[i]) : values[i];
    if (number == kPc) registers.pc = value;
    if (number < Registers::kCount) registers.set(number, value);
  }
  // The unwind rule of a PLT stub reads the program counter, which on x86 is the return column.
  if (&convention != &kArm64Convention)
    registers.set(convention.word_bytes == 8 ? 16 : 8, registers.pc);
  return registers;
}

}  // namespace

LocationId StackBuilder::locate(uint32_t pid, perf::Mode mode, uint64_t address,
                                CodeMap::Role role) {
  if (mode == perf::Mode::kUser) return code_.in_process(pid, address, role, false).location;
  if (mode == perf::Mode::kKernel) return code_.in_kernel(address, role);
  return code_.elsewhere(mode == perf::Mode::kGuest ? "[guest]" : "[hypervisor]", address);
}

void StackBuilder::build(const perf::SampleRecord& sample, Stack& stack) {
  const perf::Event& event = header_.events()[sample.event];
  stack.locations.clear();
  stack.end = Unwound::kOutermost;
  stack.pid = sample.pid;
  stack.mode = sample.mode;
  stack.cookie = 0;
  if ((event.sample_type & PERF_SAMPLE_IP) != 0)
    stack.locations.push_back(locate(sample.pid, sample.mode, sample.ip, kLeaf));
  stack.is_to_be_unwound =
      sample.registers.size() > 0 && (event.sample_type & PERF_SAMPLE_STACK_USER) != 0;
  add_callchain(sample.callchain, sample.mode, stack);
  if (stack.is_to_be_unwound) return unwind(sample, stack);
  if ((event.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) == 0) return;
  for (size_t i = 0; i < sample.branches.size(); i += 3)
    stack.locations.push_back(
        locate(sample.pid, perf::Mode::kUser, sample.branches[i], kInterrupted));
}

// Each CPU mode's part of a callchain starts where that mode was interrupted. In the sample's own
// mode, that address repeats the leaf, or is near it if the processor corrected the leaf for skid.
void StackBuilder::add_callchain(perf::Words callchain, perf::Mode mode, Stack& stack) {
  bool has_leaf_to_pass = stack.locations.size() == 1;
  bool is_first = true;
  for (size_t i = 0; i < callchain.size(); ++i) {
    const uint64_t address = callchain[i];
    if (address == kUserDeferred && i + 1 < callchain.size()) {
      stack.cookie = callchain[i + 1];
      return;
    }
    if (address >= PERF_CONTEXT_MAX) {
      mode = address == PERF_CONTEXT_USER     ? perf::Mode::kUser
             : address == PERF_CONTEXT_KERNEL ? perf::Mode::kKernel
             : address == PERF_CONTEXT_HV     ? perf::Mode::kHypervisor
                                              : perf::Mode::kGuest;
      is_first = true;
      continue;
    }
    const CodeMap::Role role = !std::exchange(is_first, false) ? kReturn
                               : stack.locations.empty()       ? kLeaf
                                                               : kInterrupted;
    // A user leaf can come with the kernel frames of the interrupt that it skidded into.
    if (mode != stack.mode && stack.mode == perf::Mode::kUser) continue;
    if (std::exchange(has_leaf_to_pass, false) && mode == stack.mode) continue;
    if (address == 0 || (mode == perf::Mode::kUser && stack.is_to_be_unwound)) continue;
    if (mode != perf::Mode::kUser) {
      stack.locations.push_back(locate(stack.pid, mode, address, role));
      continue;
    }
    // In code without frame pointers, the kernel's stack walk yields words that are not addresses.
    const CodeMap::Spot spot = code_.in_process(stack.pid, address, role, false);
    if (!spot.is_mapped && role == kReturn) {
      stack.end = Unwound::kLost;
      return;
    }
    stack.locations.push_back(spot.location);
  }
}

void StackBuilder::unwind(const perf::SampleRecord& sample, Stack& stack) {
  const CallingConvention* convention =
      convention_of(header_.architecture, sample.has_short_registers);
  stack.end = Unwound::kLost;
  if (convention == nullptr) return;
  Registers registers =
      registers_in(sample.registers, header_.events()[sample.event].user_registers, *convention);
  if (!registers.has(convention->stack_pointer)) return;
  const StackCopy copy{registers.values[convention->stack_pointer], sample.stack};
  const bool has_leaf = sample.mode == perf::Mode::kUser && !stack.locations.empty();
  CodeMap::Role role = has_leaf || stack.locations.empty() ? kLeaf : kInterrupted;
  for (size_t depth = 0; depth <= kMaxSampleFrames; ++depth) {
    const CodeMap::Spot spot = code_.in_process(sample.pid, registers.pc, role, true);
    // In the middle of an exec, the registers are still the old program's.
    if (!spot.is_mapped) {
      stack.end = depth == 0 && !has_leaf ? Unwound::kOutermost : Unwound::kLost;
      return;
    }
    if (restores_tail_callers_ && role == kReturn) {
      if (const auto caller = code_.tail_caller(sample.pid, registers.pc, stack.locations.back()))
        stack.locations.push_back(*caller);
    }
    if (depth > 0 || !has_leaf) stack.locations.push_back(spot.location);
    if (spot.rule != nullptr && !registers.has(convention->frame_pointer) &&
        spot.rule->uses_frame_pointer()) {
      if (const auto distance = code_.distance_to_frame_pointer(sample.pid, registers.pc, role))
        registers.set(convention->frame_pointer,
                      registers.values[convention->stack_pointer] + *distance);
    }
    stack.end = unwind_frame(spot.rule, *convention, copy, registers);
    if (stack.end == Unwound::kBeyondCopy && !sample.is_stack_full) stack.end = Unwound::kLost;
    if (stack.end != Unwound::kCaller) return;
    role = spot.rule != nullptr && spot.rule->is_signal_frame ? kInterrupted : kReturn;
  }
  stack.end = Unwound::kLost;
}

}  // namespace footfall
