// SPDX-License-Identifier: GPL-2.0-or-later
// Builds the IR that writes records, and the definitions of their blocks along with it.
//
// A record's first word is stored when its block starts, each address just before its access, and
// the cursor when the block ends. So after a fault the unfinished record lies at the cursor.
// Addresses that differ from an earlier one by a constant are not stored at all.
#ifndef FOOTFALL_TOOL_EMIT_H_
#define FOOTFALL_TOOL_EMIT_H_

#include "accesses.h"
#include "blocks.h"

typedef struct {
  IRSB* out;
  IRExpr* cursor;   // where the next or open record starts
  IRConst* header;  // the open record's first word, filled in at its end; NULL if none is open
  IRTemp bases[kFfMaxRecordWords];  // what each word of the open record holds
  BlockDraft block;
} Emitter;

IRExpr* emit_value(Emitter* emitter, IRType type, IRExpr* value);
IRExpr* emit_constant(ULong value);
IRExpr* emit_load(Emitter* emitter, const void* address);
void emit_store(Emitter* emitter, const void* address, IRExpr* value);
void emit_call(Emitter* emitter, const HChar* name, void* function, IRExpr** arguments,
               IRExpr* guard);

// Once in a translation, before any record.
void emit_room_check(Emitter* emitter);

// Adds an instruction to the open block, or opens one with it.
void emit_instruction(Emitter* emitter, const Instruction* instruction, Bool retires);
void emit_access(Emitter* emitter, const Access* access);
void emit_stack_pointer(Emitter* emitter, Sum value);
// Ends the open block, if any. With a `guard`, the record is kept only when that holds.
void emit_block_end(Emitter* emitter, enum FfExit exit, IRExpr* guard);

#endif  // FOOTFALL_TOOL_EMIT_H_
