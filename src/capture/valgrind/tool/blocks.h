// SPDX-License-Identifier: GPL-2.0-or-later
// The table of blocks. A block is straight-line code that leaves one record each time it runs.
// Equal blocks share an id, so code that Valgrind translates again and again is defined once.
#ifndef FOOTFALL_TOOL_BLOCKS_H_
#define FOOTFALL_TOOL_BLOCKS_H_

#include "core.h"

// VEX puts at most 100 instructions of at most 24 bytes in a translation.
enum { kMaxBlockInstructions = 100, kMaxBlockAccesses = 250 };

typedef struct {
  struct FfBlock head;  // blocks_intern() supplies id, module and code_bytes
  struct FfAccess accesses[kMaxBlockAccesses];
  UChar lengths[kMaxBlockInstructions];
} BlockDraft;

// Starts afresh, for a new process image.
void blocks_reset(void);

// Defines the block if it is new, and returns the first word of its records.
ULong blocks_intern(const BlockDraft* draft);

// The block whose record is being written at the cursor stopped before the instruction at
// `next`. Records what it did complete, as a block of its own.
void blocks_commit_cut(Addr next);

#endif  // FOOTFALL_TOOL_BLOCKS_H_
