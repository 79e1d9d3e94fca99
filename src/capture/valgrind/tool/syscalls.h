// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool does around the program's system calls.
#ifndef FOOTFALL_TOOL_SYSCALLS_H_
#define FOOTFALL_TOOL_SYSCALLS_H_

#include "core.h"

void syscalls_subscribe(void);

// Call this when a thread goes on with the program's own code.
void syscalls_note_running(ThreadId tid);
// Call this in a new process image.
void syscalls_reset(void);

#endif  // FOOTFALL_TOOL_SYSCALLS_H_
