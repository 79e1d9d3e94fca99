// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind checks translations for changed code only where no file is behind it. But a program may
// patch its own text, or write code through one view of a file and run it through another. Checking
// everything would be slow, so this picks the file mappings that can change.
#ifndef FOOTFALL_TOOL_CHANGING_CODE_H_
#define FOOTFALL_TOOL_CHANGING_CODE_H_

#include "core.h"

void changing_code_subscribe(void);

// Before each system call, and for each new mapping.
void changing_code_note_syscall(UInt number, const UWord* arguments);
void changing_code_note_map(Addr start, SizeT bytes);

#endif  // FOOTFALL_TOOL_CHANGING_CODE_H_
