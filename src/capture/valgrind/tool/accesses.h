// SPDX-License-Identifier: GPL-2.0-or-later
// The accesses of one machine instruction, by footfall's counting rules. VEX's translation is the
// starting point, but it splits some operands, invents some accesses and ignores some masks.
#ifndef FOOTFALL_TOOL_ACCESSES_H_
#define FOOTFALL_TOOL_ACCESSES_H_

#include "core.h"

enum { kMaxInstructionAccesses = 64 };

// The value `offset` + `base`, or `offset` alone when `base` is IRTemp_INVALID.
typedef struct {
  IRTemp base;
  ULong offset;
} Sum;

// What is known about each temporary of a flat translation, by its number.
typedef struct {
  Sum sum;
  const IRExpr* source;  // what was assigned to it, if a plain assignment made it
} Value;

typedef struct {
  Sum address;
  UInt size;
  Bool write;
  Int statement;  // the address is known just before this statement
  IRExpr* guard;  // a lane that counts only when this holds; or NULL
  Int mask_byte;  // or only when the guest state's byte here has its top bit set; or -1
} Access;

typedef struct {
  Addr address;
  UInt length;
  Int first_statement;  // its mark
  Int end_statement;
  Bool repeats;    // a string instruction with a rep prefix: each run of it is one step
  Bool has_lanes;  // every access has a condition; otherwise none has
  Bool is_atomic;
  UInt access_count;
  Access accesses[kMaxInstructionAccesses];
} Instruction;

// One entry for each temporary. It lives as long as the translation.
const Value* values_of(const IRSB* block);
Sum sum_of(const Value* values, const IRExpr* atom);

// Describes the instruction whose mark is statement `first`.
void describe_instruction(const IRSB* block, const Value* values, Int first, Instruction* out);

#endif  // FOOTFALL_TOOL_ACCESSES_H_
