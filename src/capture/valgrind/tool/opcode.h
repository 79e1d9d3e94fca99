// SPDX-License-Identifier: GPL-2.0-or-later
// Just enough x86-64 decoding to recognise the instructions that need special care.
#ifndef FOOTFALL_TOOL_OPCODE_H_
#define FOOTFALL_TOOL_OPCODE_H_

#include "core.h"

typedef enum {
  kOrdinary,
  kString,             // movs, cmps, stos, lods, scas
  kRepeatedString,     // the same with a rep prefix
  kBitTestOfRegister,  // bt, bts, btr or btc with two register operands
  kGather,
  kMaskedMoveMmx,  // maskmovq
  kMaskedMoveSse,  // maskmovdqu
  kFxsave,
  kFxrstor,
  kXsave,
  kXrstor,
  kAvx512,
  kAlwaysIllegal,  // ud0, ud1, ud2
} OpcodeClass;

typedef struct {
  OpcodeClass kind;
  UInt rm_register;  // the register that the ModRM byte's r/m field names
  UInt read_bytes;   // of its one memory operand, where VEX loads some other part of it; or 0
} Opcode;

// Reads no byte of `code` from `length` on.
Opcode classify_opcode(const UChar* code, UInt length);

#endif  // FOOTFALL_TOOL_OPCODE_H_
