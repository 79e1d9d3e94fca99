// SPDX-License-Identifier: GPL-2.0-or-later
// What happens between blocks: thread switches, signals, mappings and markers.
#ifndef FOOTFALL_TOOL_EVENTS_H_
#define FOOTFALL_TOOL_EVENTS_H_

#include "core.h"

void events_subscribe(void);

// Starts afresh, for a new process image.
void events_reset(void);

// Call this before each system call.
void events_note_syscall(UInt number, const UWord* arguments);
// After a madvise() that has succeeded.
void events_note_advice(ThreadId tid, Addr start, SizeT bytes, UInt advice);

// Whether new translations are to write records.
Bool events_recording(void);

#endif  // FOOTFALL_TOOL_EVENTS_H_
