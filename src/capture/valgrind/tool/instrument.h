// SPDX-License-Identifier: GPL-2.0-or-later
// Adds to each translation the inline stores that write its records.
//
// This happens before VEX's optimiser, not in the usual place after it: the optimiser deletes
// loads whose values are unused, and those still count. The stores then get optimised along with
// the program's code.
#ifndef FOOTFALL_TOOL_INSTRUMENT_H_
#define FOOTFALL_TOOL_INSTRUMENT_H_

#include "core.h"

// Translated code sets this when it leaves a block by a rare exit (a misaligned vector operand,
// a compare-and-swap to try again) with its record unfinished. The scheduler runs next.
extern UChar instrument_left_early;

// Only control flow is recorded.
extern Bool instrument_omits_accesses;

// `block` is one flat, unoptimised basic block.
IRSB* instrument_before_optimiser(IRSB* block);
void instrument_after_optimiser(IRSB* block);

#endif  // FOOTFALL_TOOL_INSTRUMENT_H_
