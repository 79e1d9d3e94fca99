// While a program runs natively, each function of its allocator starts with a jump to a routine
// that writes the call into the thread's ring. The instructions that the jump has displaced run in
// a trampoline. So blocks keep their sites, and no thread stops for them.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "capture/native/supervisor/arena.h"
#include "capture/native/supervisor/program_memory.h"

namespace footfall::native {

// Those of one address space. No thread of it may be running while they are applied or removed.
class AllocatorPatches {
 public:
  static constexpr size_t kPatchBytes = 12;

  // For a thread that has just been attached to, with its stack pointer and its stack's end, or 0.
  // A function is not patched while a signal handler may return to its first instructions.
  void find_signal_frames(const ProgramMemory& memory, uint64_t rsp, uint64_t stack_end);

  // The same for one frame that the kernel has just built, by where it has saved rip.
  void add_signal_frame(uint64_t saved_pc) { saved_pcs_.insert(saved_pc); }

  // `functions` has each address with its hook. mlockall() is patched even if no blocks are
  // followed.
  void apply(const std::map<uint64_t, uint32_t>& functions, bool follows_blocks,
             const ProgramMemory& memory, Arena& arena);
  // Returns whether they were there, in every function that frees a block.
  bool remove(const ProgramMemory& memory);
  bool is_applied() const { return is_applied_; }

  // The program's own address for one at which a thread has stopped, if there is such a thing.
  std::optional<uint64_t> own_place(uint64_t address, const Arena& arena) const;
  // An address at which a thread can go on from `pc`, whether the patches are there or not.
  uint64_t safe_place(uint64_t pc) const;

 private:
  struct Patch {
    std::string original;
    std::string jump{};       // It is empty if the function cannot be patched.
    bool only_jumps = false;  // The function goes on to another within the bytes of a patch.
  };

  Patch make(uint64_t entry, uint32_t kind, const ProgramMemory& memory, Arena& arena);

  std::map<uint64_t, Patch> patches_;
  std::map<uint64_t, uint64_t> own_places_;  // by the address in a trampoline
  std::map<uint64_t, uint64_t> copies_;      // the other way, but for the functions' entries
  std::set<uint64_t> saved_pcs_;  // where such handlers' frames have the address to return to
  bool is_applied_ = false;
  bool sees_every_free_ = false;
};

}  // namespace footfall::native
