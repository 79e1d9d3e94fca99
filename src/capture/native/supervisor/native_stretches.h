// What must be done when a program goes from translated code to its own, and back.
#pragma once

#include "capture/native/supervisor/process.h"

namespace footfall::native {

// The parts of `these` that `others` lack, or have with another content.
std::vector<Mapping> lacking_in(const std::vector<Mapping>& these,
                                const std::vector<Mapping>& others);

// For a stopped thread that has its own registers, and is about to go on. It makes the thread ready
// for the way in which its space is to run, and the space too if the thread is the first. Throws
// Error if the process must be let go.
void prepare_way(Thread& thread);

// Tells footfall how the mappings differ from those that it knows. `details` are from smaps, and
// are read now if they are needed and not given.
void note_changed_mappings(Thread& thread, std::vector<Mapping> details = {});

// Sets the stack's bounds, for a thread whose making the supervisor has not watched.
void find_stack(Thread& thread, const std::vector<Mapping>& mappings);

// If a signal handler has just returned to a trampoline, this gives the thread its own place.
void undo_trampoline(Thread& thread);

// If the thread is in a patched function, that will return straight to its caller.
void restore_return_address(Thread& thread);

// Puts the program's action for SIGTRAP back if the recorder's traps have reset it. Returns whether
// it made a system call for that.
bool restore_trap_action(Thread& thread);

}  // namespace footfall::native
