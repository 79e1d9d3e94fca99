// SPDX-License-Identifier: GPL-2.0-or-later
// Watches calls of the program's own allocator, and of pthread_join. Nothing is replaced or
// preloaded, so every address stays what it would be. footfall says where those functions start; a
// helper reads the arguments there, and the result at the return whose stack pointer matches.
#ifndef FOOTFALL_TOOL_HOOKS_H_
#define FOOTFALL_TOOL_HOOKS_H_

#include "emit.h"

// Starts afresh, for a new process image.
void hooks_reset(void);
// Takes those that footfall has just put in the control page.
void hooks_adopt(void);
void hooks_forget(Addr start, SizeT bytes);
Bool hooks_include(Addr code);

void hooks_switch_to(ThreadId tid);
void hooks_end_thread(ThreadId tid);
Bool hooks_is_allocating(ThreadId tid);

// At the start of a translation, before any record.
void hooks_emit_entry(Emitter* emitter, Addr code);
// After the last record of one that returns, or otherwise leaves `stack_pointer` changed.
void hooks_emit_return(Emitter* emitter, const IRExpr* stack_pointer, Bool is_return);

#endif  // FOOTFALL_TOOL_HOOKS_H_
