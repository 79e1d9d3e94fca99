#include "capture/native/supervisor/allocator_patches.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "capture/engine/hook_kind.h"
#include "capture/native/supervisor/instruction.h"

namespace footfall::native {

namespace {

// A patch loads an address into rax, and jumps to that.
constexpr size_t kPatchLoadBytes = 10;
constexpr size_t kPatchBytes = AllocatorPatches::kPatchBytes;
constexpr size_t kSearchedBytes = 4096;
constexpr size_t kTrampolineBytes = 320;

bool may_free(HookKind kind) {
  using enum HookKind;
  return kind == kFrees || kind == kReallocates || kind == kReallocatesArray ||
         kind == kReallocatesIn || kind == kReallocatesSized;
}

// Whether the code from a function's entry on has a branch into the middle of a patch.
bool is_entered_midway(uint64_t entry, std::string_view code) {
  using enum Instruction::Role;
  Instruction one;
  for (size_t at = 0; one.decode(entry + at, code.substr(at), false); at += one.bytes.size()) {
    const bool is_direct = one.role == kBranch || one.role == kCountBranch || one.role == kJump;
    if (is_direct && one.branch_target() > entry && one.branch_target() < entry + kPatchBytes)
      return true;
  }
  return false;
}

void jump_far(uint64_t target, Assembler& code) {
  code.bytes({0xff, 0x25, 0, 0, 0, 0});
  code.number(target);
}

// Encodes the instruction again, with r11 in the place of rip. Returns no bytes if it cannot.
std::string based_on_r11(const Instruction& one) {
  ZydisEncoderRequest request;
  if ((one.used >> kR11 & 1) != 0 ||
      ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
          &one.info, one.all_operands.data(), one.info.operand_count_visible, &request)))
    return "";
  for (ZydisEncoderOperand& operand : request.operands) {
    if (operand.mem.base == ZYDIS_REGISTER_RIP) operand.mem.base = ZYDIS_REGISTER_R11;
  }
  std::string bytes(ZYDIS_MAX_INSTRUCTION_LENGTH, 0);
  ZyanUSize size = bytes.size();
  if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes.data(), &size))) return "";
  return bytes.substr(0, size);
}

}  // namespace

AllocatorPatches::Patch AllocatorPatches::make(uint64_t entry, uint32_t kind,
                                               const ProgramMemory& memory, Arena& arena) {
  using enum Instruction::Role;
  const std::string function = memory.read(entry, kSearchedBytes);
  Patch patch{function.substr(0, kPatchBytes)};
  const uint64_t start = arena.take_trampoline(kTrampolineBytes);
  if (start == 0) return patch;
  Assembler code(arena.at<uint8_t>(start), start);
  const bool locks_memory = kind_of_hook(kind) == HookKind::kLocksMemory;
  if (locks_memory) {
    // Otherwise the kernel would fill the whole arena: test dil; jz; or edi.
    code.bytes({0x40, 0xf6, 0xc7, MCL_CURRENT, 0x74, 3, 0x83, 0xcf, MCL_ONFAULT});
  } else {
    code.move_constant(kR10, kind);
    const uint64_t field = code.load_code_address(kR11, start);
    code.jump(routines().native_call);
    code.aim(field, code.here());
  }

  std::vector<std::pair<uint64_t, uint64_t>> places;
  uint64_t pc = entry;
  bool uses_r11 = false;
  for (Instruction one; pc < entry + kPatchBytes; pc = one.next()) {
    if (!one.decode(pc, std::string_view(function).substr(pc - entry), false)) return patch;
    places.emplace_back(code.here(), pc);
    if (one.role == kBranch) {
      const uint64_t not_taken =
          code.short_jump({static_cast<uint8_t>(0x70 | ((one.info.opcode & 0xf) ^ 1))});
      jump_far(one.branch_target(), code);
      code.land(not_taken);
    } else if (one.role == kPlain && one.is_relative) {
      const std::string bytes = based_on_r11(one);
      if (bytes.empty() || uses_r11) return patch;
      code.move_constant(kR11, one.next());
      places.emplace_back(code.here(), pc);
      code.copy(bytes);
    } else if (one.role == kPlain || (one.role == kSystemCall && locks_memory)) {
      code.copy(one.bytes);
    } else {
      patch.only_jumps = one.role == kJump || one.role == kIndirectJump;
      return patch;
    }
    uses_r11 |= (one.used >> kR11 & 1) != 0;
  }
  if (is_entered_midway(entry, function)) return patch;
  own_places_[code.here()] = pc;
  jump_far(pc, code);
  for (const auto& [copy, own] : places) {
    own_places_[copy] = own;
    if (own != entry) copies_.try_emplace(own, copy);
  }
  patch.jump.resize(kPatchBytes);
  Assembler jump(reinterpret_cast<uint8_t*>(patch.jump.data()), entry);
  jump.bytes({0x48, 0xb8});
  jump.number(start);
  jump.bytes({0xff, 0xe0});
  return patch;
}

// The kernel saves rsp, rip, the flags and the segment selectors in that order. A handler on an
// alternate stack leads on to the stack that it has interrupted.
void AllocatorPatches::find_signal_frames(const ProgramMemory& memory, uint64_t rsp,
                                          uint64_t stack_end) {
  constexpr uint64_t kUserSelectors = 0x002b'0000'0000'0033;
  constexpr uint64_t kMostStackBytes = 1 << 20;
  constexpr uint64_t kBytesOfUnknownStack = 64 << 10;
  for (std::vector<uint64_t> starts{rsp}; !starts.empty();) {
    const uint64_t start = starts.back() / sizeof start * sizeof start;
    starts.pop_back();
    const std::string stack = memory.read(
        start,
        std::min(start < stack_end ? stack_end - start : kBytesOfUnknownStack, kMostStackBytes));
    std::array<uint64_t, 4> saved{};
    for (size_t at = 0; at + sizeof saved <= stack.size(); at += sizeof at) {
      std::memcpy(saved.data(), &stack[at], sizeof saved);
      if (saved[3] == kUserSelectors && saved_pcs_.insert(start + at + sizeof at).second &&
          saved[0] - start >= stack.size())
        starts.push_back(saved[0]);
    }
  }
}

void AllocatorPatches::apply(const std::map<uint64_t, uint32_t>& functions, bool follows_blocks,
                             const ProgramMemory& memory, Arena& arena) {
  if ((::getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0) return;
  std::erase_if(patches_, [&](const auto& entry) {
    const auto& [address, patch] = entry;
    if (functions.contains(address) && memory.read(address, kPatchBytes) == patch.original)
      return false;
    copies_.erase(copies_.upper_bound(address), copies_.lower_bound(address + kPatchBytes));
    return true;
  });
  std::set<uint64_t> interrupted;
  std::erase_if(saved_pcs_, [&](uint64_t place) {
    const uint64_t pc = memory.read<uint64_t>(place).value_or(0);
    const auto next = functions.lower_bound(pc);
    const bool is_within = next != functions.begin() && pc - std::prev(next)->first < kPatchBytes;
    if (is_within) interrupted.insert(std::prev(next)->first);
    return !is_within;
  });
  is_applied_ = true;
  sees_every_free_ = follows_blocks;
  for (const auto& [entry, hook] : functions) {
    // An exception cannot pass a return address that has been changed.
    const HookKind kind = kind_of_hook(hook);
    if ((hook & kHookMayThrow) != 0 || kind == HookKind::kJoins ||
        kind == HookKind::kStartsSanitizer || (!follows_blocks && kind != HookKind::kLocksMemory))
      continue;
    if (interrupted.contains(entry)) {
      sees_every_free_ &= !may_free(kind);
      continue;
    }
    auto found = patches_.find(entry);
    if (found == patches_.end())
      found = patches_.emplace(entry, make(entry, hook, memory, arena)).first;
    const Patch& patch = found->second;
    const bool is_patched = !patch.jump.empty() && memory.write(entry, patch.jump);
    sees_every_free_ &= is_patched || patch.only_jumps || !may_free(kind);
  }
}

bool AllocatorPatches::remove(const ProgramMemory& memory) {
  if (!std::exchange(is_applied_, false)) return false;
  // The program may have unloaded the file.
  for (const auto& [entry, patch] : patches_) {
    if (memory.read(entry, kPatchBytes) == patch.jump) memory.write(entry, patch.original);
  }
  return sees_every_free_;
}

std::optional<uint64_t> AllocatorPatches::own_place(uint64_t address, const Arena& arena) const {
  if (arena.is_in_first_unit(address)) {
    const auto found = own_places_.find(address);
    return found != own_places_.end() ? std::optional(found->second) : std::nullopt;
  }
  const auto patch = patches_.find(address - kPatchLoadBytes);
  return is_applied_ && patch != patches_.end() && !patch->second.jump.empty() ? patch->first
                                                                               : address;
}

uint64_t AllocatorPatches::safe_place(uint64_t pc) const {
  const auto found = copies_.find(pc);
  return found != copies_.end() ? found->second : pc;
}

}  // namespace footfall::native
