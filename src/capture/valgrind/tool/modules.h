// SPDX-License-Identifier: GPL-2.0-or-later
// The files that code runs from. Each is announced when its first block is translated, with an
// open descriptor, so that footfall can read its symbols even if it is deleted a moment later.
#ifndef FOOTFALL_TOOL_MODULES_H_
#define FOOTFALL_TOOL_MODULES_H_

#include "core.h"

// Starts afresh, for a new process image.
void modules_reset(void);

// The id of the module that holds `code`; 0 for memory with no file behind it.
UInt modules_find(Addr code);

Bool modules_overlap(Addr start, SizeT bytes);

// What is mapped in this range from now on is another module.
void modules_forget(Addr start, SizeT bytes);

#endif  // FOOTFALL_TOOL_MODULES_H_
