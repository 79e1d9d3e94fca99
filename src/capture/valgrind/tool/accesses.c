// SPDX-License-Identifier: GPL-2.0-or-later
#include "accesses.h"

#include "libvex_guest_amd64.h"

#include "opcode.h"

// Under Valgrind's CPUID the xsave area holds x87, SSE and AVX state.
enum { kFxsaveBytes = 512, kXsaveBytes = 832 };

Sum sum_of(const Value* values, const IRExpr* atom) {
  if (atom->tag == Iex_RdTmp) return values[atom->Iex.RdTmp.tmp].sum;
  tl_assert(atom->tag == Iex_Const && atom->Iex.Const.con->tag == Ico_U64);
  return (Sum){IRTemp_INVALID, atom->Iex.Const.con->Ico.U64};
}

static Value value_of(const Value* values, IRTemp self, const IRExpr* source) {
  Value value = {{self, 0}, source};
  if (source->tag == Iex_RdTmp) return values[source->Iex.RdTmp.tmp];
  if (source->tag == Iex_Const) value.sum = sum_of(values, source);
  if (source->tag != Iex_Binop) return value;
  const IROp op = source->Iex.Binop.op;
  if (op != Iop_Add64 && op != Iop_Sub64) return value;

  const Sum left = sum_of(values, source->Iex.Binop.arg1);
  const Sum right = sum_of(values, source->Iex.Binop.arg2);
  if (right.base == IRTemp_INVALID) {
    value.sum = (Sum){left.base, left.offset + (op == Iop_Add64 ? right.offset : -right.offset)};
  } else if (left.base == IRTemp_INVALID && op == Iop_Add64) {
    value.sum = (Sum){right.base, left.offset + right.offset};
  }
  return value;
}

const Value* values_of(const IRSB* block) {
  Value* values = LibVEX_Alloc((block->tyenv->types_used + 1) * sizeof(Value));
  for (Int i = 0; i < block->tyenv->types_used; i++) values[i] = (Value){{i, 0}, NULL};
  for (Int i = 0; i < block->stmts_used; i++) {
    const IRStmt* statement = block->stmts[i];
    if (statement->tag != Ist_WrTmp) continue;
    const IRTemp self = statement->Ist.WrTmp.tmp;
    if (typeOfIRTemp(block->tyenv, self) == Ity_I64) {
      values[self] = value_of(values, self, statement->Ist.WrTmp.data);
    }
  }
  return values;
}

typedef struct {
  const IRSB* block;
  const Value* values;
  Instruction* out;
  Int statement;
} Scan;

static void add(const Scan* scan, const IRExpr* address, UInt size, Bool write, IRExpr* guard) {
  if (guard != NULL && guard->tag == Iex_Const && guard->Iex.Const.con->Ico.U1) guard = NULL;
  tl_assert(scan->out->access_count < kMaxInstructionAccesses);
  scan->out->accesses[scan->out->access_count++] =
      (Access){sum_of(scan->values, address), size, write, scan->statement, guard, -1};
}

static UInt size_of(const Scan* scan, const IRExpr* data) {
  return sizeofIRType(typeOfIRExpr(scan->block->tyenv, data));
}

// `lock add` and its kin load and then compare-and-swap; `lock cmpxchg` only does the latter.
// Either is one read and one write.
static void add_compare_and_swap(const Scan* scan, const IRCAS* swap) {
  const UInt size = size_of(scan, swap->dataLo) * (swap->dataHi != NULL ? 2 : 1);
  if (scan->out->access_count == 0) add(scan, swap->addr, size, False, NULL);
  add(scan, swap->addr, size, True, NULL);
  scan->out->is_atomic = True;
}

static void add_helper(const Scan* scan, const IRDirty* call) {
  if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify) {
    add(scan, call->mAddr, call->mSize, False, call->guard);
  }
  if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify) {
    add(scan, call->mAddr, call->mSize, True, call->guard);
  }
}

static void add_statement(const Scan* scan, const IRStmt* statement) {
  switch (statement->tag) {
    case Ist_WrTmp: {
      const IRExpr* data = statement->Ist.WrTmp.data;
      if (data->tag == Iex_Load) add(scan, data->Iex.Load.addr, size_of(scan, data), False, NULL);
      break;
    }
    case Ist_Store:
      add(scan, statement->Ist.Store.addr, size_of(scan, statement->Ist.Store.data), True, NULL);
      break;
    case Ist_LoadG: {
      const IRLoadG* load = statement->Ist.LoadG.details;
      IRType widened = Ity_INVALID;
      IRType loaded = Ity_INVALID;
      typeOfIRLoadGOp(load->cvt, &widened, &loaded);
      add(scan, load->addr, sizeofIRType(loaded), False, load->guard);
      break;
    }
    case Ist_StoreG: {
      const IRStoreG* store = statement->Ist.StoreG.details;
      add(scan, store->addr, size_of(scan, store->data), True, store->guard);
      break;
    }
    case Ist_CAS:
      add_compare_and_swap(scan, statement->Ist.CAS.details);
      break;
    case Ist_Dirty:
      add_helper(scan, statement->Ist.Dirty.details);
      break;
    default:
      tl_assert(statement->tag != Ist_LLSC);  // not on x86-64
  }
}

// VEX loads some vector operands a lane at a time. Pieces that meet or overlap are one access.
static void merge_pieces(Instruction* out) {
  UInt kept = 0;
  for (UInt i = 0; i < out->access_count; i++) {
    const Access piece = out->accesses[i];
    Access* last = kept > 0 ? &out->accesses[kept - 1] : NULL;
    if (last != NULL && piece.guard == NULL && last->guard == NULL && piece.write == last->write &&
        piece.address.base == last->address.base) {
      const Long start = (Long)(piece.address.offset - last->address.offset);
      const Long end = start + piece.size;
      if (start <= (Long)last->size && end >= 0) {
        const Long low = start < 0 ? start : 0;
        last->size = (end > (Long)last->size ? end : last->size) - low;
        last->address.offset += low;
        continue;
      }
    }
    out->accesses[kept++] = piece;
  }
  out->access_count = kept;
}

// A gather's disabled lanes load from the stack: the address is `lane is on ? element : rsp`.
static void guard_gathered_lanes(const Value* values, Instruction* out) {
  for (UInt i = 0; i < out->access_count; i++) {
    const IRExpr* choice = values[out->accesses[i].address.base].source;
    tl_assert(choice != NULL && choice->tag == Iex_ITE);
    out->accesses[i].guard = choice->Iex.ITE.cond;
  }
}

// VEX reads and rewrites the whole destination. Each byte whose mask bit is set is one write.
static void split_masked_move(Instruction* out, UInt bytes, Int mask_offset) {
  const Access whole = out->accesses[0];
  out->access_count = bytes;
  for (UInt i = 0; i < bytes; i++) {
    const Sum address = {whole.address.base, whole.address.offset + i};
    out->accesses[i] = (Access){address, 1, True, whole.statement, NULL, mask_offset + (Int)i};
  }
}

// For an operand that starts at the lowest piece, such as the state that xsave moves.
static void join_into_one(Instruction* out, UInt bytes, Bool write) {
  Access area = out->accesses[0];
  for (UInt i = 1; i < out->access_count; i++) {
    const Sum piece = out->accesses[i].address;
    if (piece.base == area.address.base && (Long)(piece.offset - area.address.offset) < 0) {
      area.address = piece;
    }
  }
  out->accesses[0] = (Access){area.address, bytes, write, area.statement, NULL, -1};
  out->access_count = 1;
}

static void mend(const Value* values, Instruction* out) {
  const Opcode opcode = classify_opcode((const UChar*)out->address, out->length);
  switch (opcode.kind) {
    case kRepeatedString:
      out->repeats = True;
      break;
    case kString:  // the two operands of cmps stay two, even side by side
      break;
    case kBitTestOfRegister:  // VEX does these on a copy on the stack
      out->access_count = 0;
      break;
    case kGather:
      guard_gathered_lanes(values, out);
      break;
    case kMaskedMoveMmx:
      split_masked_move(
          out, 8, (Int)(offsetof(VexGuestAMD64State, guest_FPREG) + opcode.rm_register % 8 * 8UL));
      break;
    case kMaskedMoveSse:
      split_masked_move(
          out, 16, (Int)(offsetof(VexGuestAMD64State, guest_YMM0) + opcode.rm_register * 32UL));
      break;
    case kFxsave:
    case kFxrstor:
      join_into_one(out, kFxsaveBytes, opcode.kind == kFxsave);
      break;
    case kXsave:
    case kXrstor:
      join_into_one(out, kXsaveBytes, opcode.kind == kXsave);
      break;
    default:
      if (opcode.read_bytes != 0) join_into_one(out, opcode.read_bytes, False);
      merge_pieces(out);
  }
}

void describe_instruction(const IRSB* block, const Value* values, Int first, Instruction* out) {
  out->address = block->stmts[first]->Ist.IMark.addr;
  out->length = block->stmts[first]->Ist.IMark.len;
  out->first_statement = first;
  out->repeats = out->has_lanes = out->is_atomic = False;
  out->access_count = 0;

  Scan scan = {block, values, out, first + 1};
  for (; scan.statement < block->stmts_used; scan.statement++) {
    if (block->stmts[scan.statement]->tag == Ist_IMark) break;
    add_statement(&scan, block->stmts[scan.statement]);
  }
  out->end_statement = scan.statement;
  if (out->access_count == 0) return;

  mend(values, out);
  for (UInt i = 0; i < out->access_count; i++) {
    out->has_lanes |= out->accesses[i].guard != NULL || out->accesses[i].mask_byte >= 0;
  }
}
