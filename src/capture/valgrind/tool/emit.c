// SPDX-License-Identifier: GPL-2.0-or-later
#include "emit.h"

#include "ring.h"

IRExpr* emit_value(Emitter* emitter, IRType type, IRExpr* value) {
  const IRTemp temporary = newIRTemp(emitter->out->tyenv, type);
  addStmtToIRSB(emitter->out, IRStmt_WrTmp(temporary, value));
  return IRExpr_RdTmp(temporary);
}

IRExpr* emit_constant(ULong value) { return IRExpr_Const(IRConst_U64(value)); }

void emit_store(Emitter* emitter, const void* address, IRExpr* value) {
  addStmtToIRSB(emitter->out, IRStmt_Store(Iend_LE, emit_constant((Addr)address), value));
}

void emit_call(Emitter* emitter, const HChar* name, void* function, IRExpr** arguments,
               IRExpr* guard) {
  IRDirty* call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(function), arguments);
  if (guard != NULL) call->guard = guard;
  addStmtToIRSB(emitter->out, IRStmt_Dirty(call));
}

IRExpr* emit_load(Emitter* emitter, const void* address) {
  return emit_value(emitter, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, emit_constant((Addr)address)));
}

static IRExpr* word_address(Emitter* emitter, UInt word) {
  return emit_value(emitter, Ity_I64,
                    IRExpr_Binop(Iop_Add64, emitter->cursor, emit_constant(word * sizeof(ULong))));
}

void emit_room_check(Emitter* emitter) {
  IRExpr* limit = emit_load(emitter, &ring_limit);
  IRExpr* cursor = emit_load(emitter, &ring_page.control.cursor);
  IRExpr* full = emit_value(emitter, Ity_I1, IRExpr_Binop(Iop_CmpLT64U, limit, cursor));
  emit_call(emitter, "ring_make_room", ring_make_room, mkIRExprVec_0(), full);
  emitter->cursor = emit_load(emitter, &ring_page.control.cursor);
}

void emit_instruction(Emitter* emitter, const Instruction* instruction, Bool retires) {
  struct FfBlock* head = &emitter->block.head;
  if (emitter->header == NULL) {
    *head = (struct FfBlock){.address = instruction->address, .record_words = 1};
    emitter->header = IRConst_U64(0);
    addStmtToIRSB(emitter->out,
                  IRStmt_Store(Iend_LE, emitter->cursor, IRExpr_Const(emitter->header)));
  }
  tl_assert(head->instructions < kMaxBlockInstructions);
  emitter->block.lengths[head->instructions++] = instruction->length;
  head->retired += retires;
}

// The word of the open record that holds `base`.
static UChar word_for(Emitter* emitter, IRTemp base) {
  if (base == IRTemp_INVALID) return 0;
  struct FfBlock* head = &emitter->block.head;
  for (UInt word = 1; word < head->record_words; word++) {
    if (emitter->bases[word] == base) return word;
  }
  const UChar word = head->record_words++;
  emitter->bases[word] = base;
  addStmtToIRSB(emitter->out,
                IRStmt_Store(Iend_LE, word_address(emitter, word), IRExpr_RdTmp(base)));
  return word;
}

void emit_access(Emitter* emitter, const Access* access) {
  BlockDraft* block = &emitter->block;
  tl_assert(block->head.accesses < kMaxBlockAccesses);
  block->accesses[block->head.accesses++] =
      (struct FfAccess){.offset = access->address.offset,
                        .size = access->size,
                        .word = word_for(emitter, access->address.base),
                        .instruction = block->head.instructions - 1,
                        .write = access->write};
}

void emit_stack_pointer(Emitter* emitter, Sum value) {
  emitter->block.head.stack_word = word_for(emitter, value.base);
  emitter->block.head.stack_offset = value.offset;
  emitter->block.head.has_stack_pointer = 1;
}

void emit_block_end(Emitter* emitter, enum FfExit exit, IRExpr* guard) {
  if (emitter->header == NULL) return;
  emitter->block.head.exit = exit;
  emitter->header->Ico.U64 = blocks_intern(&emitter->block);
  emitter->header = NULL;

  IRExpr* next = word_address(emitter, emitter->block.head.record_words);
  if (guard != NULL) next = emit_value(emitter, Ity_I64, IRExpr_ITE(guard, next, emitter->cursor));
  emit_store(emitter, &ring_page.control.cursor, next);
  emitter->cursor = next;
}
