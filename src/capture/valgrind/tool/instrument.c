// SPDX-License-Identifier: GPL-2.0-or-later
#include "instrument.h"

#include "libvex_guest_amd64.h"

#include "emit.h"
#include "hooks.h"
#include "modules.h"
#include "opcode.h"
#include "ring.h"

enum { kFailureStatus = 125 };

// A translation ends early after this many accesses, to stay within VEX's buffers and the ring's
// slack. Only a long run of masked or gathered operations gets there.
enum { kMaxTranslationAccesses = 96 };

UChar instrument_left_early;
Bool instrument_omits_accesses;

// Storing a value here keeps the optimiser from deleting or delaying the operation that makes it,
// which would lose or misplace its fault.
static ULong load_pin[4];
static ULong division_pin[2];

typedef struct {
  Emitter emitter;
  IRSB* in;
  const Value* values;
  Instruction instruction;
  const IRExpr* stack_pointer;  // the value last given to it, if any
} Pass;

static void report_undecodable(Addr address) {
  struct FfUndecodable packet = {.address = address, .module = modules_find(address)};
  UInt bytes = 0;
  for (; bytes < sizeof packet.code; bytes++) {
    if (!VG_(am_is_valid_for_client)(address + bytes, 1, VKI_PROT_EXEC)) break;
    packet.code[bytes] = ((const UChar*)address)[bytes];
  }
  const OpcodeClass kind = classify_opcode(packet.code, bytes).kind;
  if (kind == kAlwaysIllegal) return;  // the program's own SIGILL
  packet.is_avx512 = kind == kAvx512;
  ring_put_packet(kFfUndecodable, &packet, sizeof packet, NULL, 0);
  if (packet.is_avx512) VG_(exit)(kFailureStatus);
}

static Bool is_address(const IRExpr* atom, Addr address) {
  return atom->tag == Iex_Const && atom->Iex.Const.con->Ico.U64 == address;
}

// A repeated string instruction retires once, when it goes on to the next instruction.
static void retire_repeat(Pass* pass, IRExpr* guard) {
  emit_instruction(&pass->emitter, &pass->instruction, True);
  emit_block_end(&pass->emitter, kFfFallThrough, guard);
}

static void before_exit(Pass* pass, IRStmt* exit) {
  Emitter* emitter = &pass->emitter;
  const Instruction* instruction = &pass->instruction;
  if (exit->Ist.Exit.jk != Ijk_Boring || instruction->is_atomic) {
    // Too rare to end the block for. Any kind of jump but a boring one reaches the scheduler.
    if (exit->Ist.Exit.jk == Ijk_Boring) exit->Ist.Exit.jk = Ijk_Yield;
    emit_store(emitter, &instrument_left_early,
               emit_value(emitter, Ity_I8, IRExpr_Unop(Iop_1Uto8, exit->Ist.Exit.guard)));
  } else if (instruction->repeats) {
    emit_block_end(emitter, kFfFallThrough, NULL);
    if (exit->Ist.Exit.dst->Ico.U64 != instruction->address) {
      retire_repeat(pass, exit->Ist.Exit.guard);
    }
  } else {
    emit_block_end(emitter, kFfBranch, NULL);
  }
}

static Bool is_division(IROp op) {
  return op == Iop_DivModU64to32 || op == Iop_DivModS64to32 || op == Iop_DivModU128to64 ||
         op == Iop_DivModS128to64;
}

static void pin_if_it_can_fault(Pass* pass, const IRStmt* statement) {
  if (statement->tag != Ist_WrTmp) return;
  const IRExpr* data = statement->Ist.WrTmp.data;
  IRExpr* result = IRExpr_RdTmp(statement->Ist.WrTmp.tmp);
  if (data->tag == Iex_Load) {
    emit_store(&pass->emitter, load_pin, result);
  } else if (data->tag == Iex_Binop && is_division(data->Iex.Binop.op)) {
    if (typeOfIRExpr(pass->in->tyenv, data) == Ity_I128) {
      result = emit_value(&pass->emitter, Ity_I64, IRExpr_Unop(Iop_128to64, result));
    }
    emit_store(&pass->emitter, division_pin, result);
  }
}

static IRExpr* lane_guard(Emitter* emitter, const Access* lane) {
  if (lane->mask_byte < 0) return lane->guard;
  IRExpr* byte = emit_value(emitter, Ity_I8, IRExpr_Get(lane->mask_byte, Ity_I8));
  IRExpr* wide = emit_value(emitter, Ity_I64, IRExpr_Unop(Iop_8Sto64, byte));
  return emit_value(emitter, Ity_I1, IRExpr_Binop(Iop_CmpLT64S, wide, emit_constant(0)));
}

// Each lane is a block of its own, whose record is kept when the lane is on.
static void emit_lanes(Pass* pass) {
  Emitter* emitter = &pass->emitter;
  emit_block_end(emitter, kFfFallThrough, NULL);
  for (UInt i = 0; i < pass->instruction.access_count; i++) {
    const Access* lane = &pass->instruction.accesses[i];
    emit_instruction(emitter, &pass->instruction, False);
    emit_access(emitter, lane);
    emit_block_end(emitter, kFfFallThrough, lane_guard(emitter, lane));
  }
}

static void copy_instruction(Pass* pass) {
  Emitter* emitter = &pass->emitter;
  const Instruction* instruction = &pass->instruction;
  if (!instruction->repeats) emit_instruction(emitter, instruction, True);

  UInt next = instruction->has_lanes ? instruction->access_count : 0;
  for (Int i = instruction->first_statement; i < instruction->end_statement; i++) {
    IRStmt* statement = pass->in->stmts[i];
    for (; next < instruction->access_count && instruction->accesses[next].statement == i; next++) {
      if (instruction->repeats && next == 0) emit_instruction(emitter, instruction, False);
      emit_access(emitter, &instruction->accesses[next]);
    }
    if (statement->tag == Ist_Exit) before_exit(pass, statement);
    if (statement->tag == Ist_Put &&
        statement->Ist.Put.offset == offsetof(VexGuestAMD64State, guest_RSP) &&
        typeOfIRExpr(pass->in->tyenv, statement->Ist.Put.data) == Ity_I64) {
      pass->stack_pointer = statement->Ist.Put.data;
    }
    addStmtToIRSB(emitter->out, statement);
    pin_if_it_can_fault(pass, statement);
  }

  if (instruction->has_lanes) emit_lanes(pass);
  if (instruction->repeats) {
    emit_block_end(emitter, kFfFallThrough, NULL);
    if (!is_address(pass->in->next, instruction->address)) retire_repeat(pass, NULL);
  }
}

static enum FfExit final_exit(const Pass* pass) {
  const IRSB* in = pass->in;
  switch (in->jumpkind) {
    case Ijk_Call:
      return kFfCall;
    case Ijk_Ret:
      return kFfReturn;
    case Ijk_Sys_syscall:
      return kFfSyscall;
    case Ijk_Boring:
      if (in->next->tag != Iex_Const) return kFfIndirectJump;
      return is_address(in->next, pass->instruction.address + pass->instruction.length)
                 ? kFfFallThrough
                 : kFfJump;
    default:
      return kFfFallThrough;
  }
}

static void end_translation(Pass* pass) {
  Emitter* emitter = &pass->emitter;
  const enum FfExit exit = final_exit(pass);
  // Call stacks follow the stack pointer. An indirect jump that moves it may be a longjmp, or
  // the landing of an exception.
  const Bool moves_stack = emitter->header != NULL && pass->stack_pointer != NULL &&
                           (exit == kFfCall || exit == kFfReturn || exit == kFfIndirectJump);
  if (moves_stack) emit_stack_pointer(emitter, sum_of(pass->values, pass->stack_pointer));
  emit_block_end(emitter, exit, NULL);
  if (moves_stack && exit != kFfCall && !instrument_omits_accesses)
    hooks_emit_return(emitter, pass->stack_pointer, exit == kFfReturn);
  if (pass->in->jumpkind == Ijk_NoDecode) {
    emit_call(emitter, "report_undecodable", report_undecodable,
              mkIRExprVec_1(emit_constant(pass->instruction.address)), NULL);
  }
}

IRSB* instrument_before_optimiser(IRSB* block) {
  static Pass pass;  // too large for Valgrind's stack
  pass.in = block;
  pass.values = values_of(block);
  pass.stack_pointer = NULL;
  pass.emitter.out = deepCopyIRSBExceptStmts(block);
  pass.emitter.header = NULL;

  // What comes before the first instruction is Valgrind's own check for changed code.
  Int next = 0;
  for (; next < block->stmts_used && block->stmts[next]->tag != Ist_IMark; next++) {
    if (block->stmts[next]->tag != Ist_NoOp) addStmtToIRSB(pass.emitter.out, block->stmts[next]);
  }
  if (next == block->stmts_used) return block;

  const Addr start = block->stmts[next]->Ist.IMark.addr;
  modules_find(start);  // which brings its hooks
  hooks_emit_entry(&pass.emitter, start);
  emit_room_check(&pass.emitter);
  for (UInt accesses = 0; next < block->stmts_used; accesses += pass.instruction.access_count) {
    const Addr address = block->stmts[next]->Ist.IMark.addr;
    if (accesses >= kMaxTranslationAccesses || (address != start && hooks_include(address))) {
      block->next = pass.emitter.out->next = emit_constant(address);
      block->jumpkind = pass.emitter.out->jumpkind = Ijk_Boring;
      break;
    }
    describe_instruction(block, pass.values, next, &pass.instruction);
    if (instrument_omits_accesses) {
      pass.instruction.access_count = 0;
      pass.instruction.has_lanes = False;
    }
    if (pass.instruction.end_statement == block->stmts_used && block->jumpkind == Ijk_NoDecode) {
      for (; next < block->stmts_used; next++) addStmtToIRSB(pass.emitter.out, block->stmts[next]);
    } else {
      copy_instruction(&pass);
      next = pass.instruction.end_statement;
    }
  }
  end_translation(&pass);
  return pass.emitter.out;
}

static Bool is_load_pin(const IRStmt* statement) {
  return statement->tag == Ist_Store && is_address(statement->Ist.Store.addr, (Addr)load_pin);
}

// Only a load that nothing else uses needs its pin. VEX's own dead-code pass finds those, in a
// copy that has no pins.
void instrument_after_optimiser(IRSB* block) {
  IRSB trial = *block;
  trial.stmts = LibVEX_Alloc((block->stmts_used + 1) * sizeof(IRStmt*));
  for (Int i = 0; i < block->stmts_used; i++) {
    trial.stmts[i] = is_load_pin(block->stmts[i]) ? IRStmt_NoOp() : block->stmts[i];
  }
  do_deadcode_BB(&trial);

  Int load = -1;  // a pin follows its load
  for (Int i = 0; i < block->stmts_used; i++) {
    const IRStmt* statement = block->stmts[i];
    if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) load = i;
    if (is_load_pin(statement) && load >= 0 && trial.stmts[load]->tag != Ist_NoOp) {
      block->stmts[i] = IRStmt_NoOp();
    }
  }
}
