#pragma once

#include <set>
#include <span>

#include "base/descriptor.h"
#include "capture/native/protocol/shared_memory.h"

namespace footfall::native {

// The addresses of the routines of routines.S, which are the same in every program.
struct Routines {
  uint64_t ring_full_trap;
  uint64_t next_chunk;
  uint64_t on_lock;
  uint64_t on_system_call;
  uint64_t on_call;
  uint64_t on_return;
  uint64_t on_unwind;
  uint64_t native_call;
  uint64_t native_return;
  uint64_t injected_call;
};
const Routines& routines();

// All of a supervisor's arenas lie at one address, which may be changed before the first is made.
uint64_t& arena_address();
inline bool is_in_an_arena(uint64_t address) {
  return address - arena_address() < ArenaShape{}.bytes();
}

// Hands out an arena's memory: units of code, and threads' slots.
class Arena : public SharedMemory {
 public:
  static constexpr uint64_t kCodeUnitBytes = 512 << 10;

  // `file` has the shape's size. The routines stop the program at the system calls in `watched`.
  Arena(Descriptor file, const ArenaShape& shape, std::span<const long> watched);

  int fd() const { return file_.get(); }
  bool overlaps(uint64_t start, uint64_t bytes) const {
    return start < shape().address + shape().bytes() && start + bytes > shape().address;
  }

  // The first unit of code holds the routines, and then the trampolines of patched functions.
  bool is_in_first_unit(uint64_t address) const {
    return address - shape().address < kCodeUnitBytes;
  }
  // Returns 0 if there is no room.
  uint64_t take_trampoline(uint64_t bytes);

  // Both give zeroed memory, and throw Error if none is left.
  uint64_t take_code_unit();
  uint32_t take_slot();

  void give_back_code_unit(uint64_t address);
  void give_back_slot(uint32_t slot);

 private:
  // Numbers from 0, the lowest free one first.
  struct Numbers {
    uint32_t take();

    uint32_t next = 0;
    std::set<uint32_t> free;
  };

  Descriptor file_;
  Numbers units_;
  Numbers slots_;
  uint64_t next_trampoline_;
};

}  // namespace footfall::native
