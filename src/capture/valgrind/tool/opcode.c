// SPDX-License-Identifier: GPL-2.0-or-later
#include "opcode.h"

typedef struct {
  const UChar* next;
  const UChar* end;
} Bytes;

typedef enum { kOneByte, kMap0F, kMap0F38, kMap0F3A } OpcodeMap;

typedef struct {
  Bool repeat;
  Bool operand16;
  Bool high_rm;
  Bool vex;
  Bool evex;
  Bool wide_vector;
  UInt map;
  UChar opcode;
  UChar modrm;
} Fields;

static UChar take(Bytes* bytes) { return bytes->next < bytes->end ? *bytes->next++ : 0; }

static Bool is_other_prefix(UChar byte) {
  return byte == 0x67 || byte == 0xf0 || byte == 0x26 || byte == 0x2e || byte == 0x36 ||
         byte == 0x3e || byte == 0x64 || byte == 0x65;
}

static Fields split(Bytes bytes) {
  Fields fields = {.map = kOneByte};
  UChar byte = take(&bytes);
  for (;; byte = take(&bytes)) {
    if (byte == 0xf2 || byte == 0xf3) {
      fields.repeat = True;
    } else if (byte == 0x66) {
      fields.operand16 = True;
    } else if ((byte & 0xf0) == 0x40) {
      fields.high_rm = (byte & 1) != 0;
    } else if (!is_other_prefix(byte)) {
      break;
    }
  }
  fields.evex = byte == 0x62;
  if (byte == 0xc4 || byte == 0xc5) {
    fields.vex = True;
    fields.map = kMap0F;
    if (byte == 0xc4) {
      const UChar second = take(&bytes);
      fields.high_rm = (second & 0x20) == 0;
      fields.map = second & 0x1f;
    }
    const UChar last = take(&bytes);
    fields.operand16 = (last & 3) == 1;
    fields.repeat = (last & 3) >= 2;
    fields.wide_vector = (last & 4) != 0;
    byte = take(&bytes);
  } else if (byte == 0x0f) {
    fields.map = kMap0F;
    byte = take(&bytes);
  }
  fields.opcode = byte;
  fields.modrm = take(&bytes);
  return fields;
}

static Bool within(UChar opcode, UChar first, UChar last) {
  return first <= opcode && opcode <= last;
}

static OpcodeClass class_of_vex(const Fields* fields) {
  const UChar opcode = fields->opcode;
  if (fields->map == kMap0F38) return within(opcode, 0x90, 0x93) ? kGather : kOrdinary;
  // AVX-512's mask registers have VEX instructions of their own.
  if (fields->map == kMap0F3A) return within(opcode, 0x30, 0x33) ? kAvx512 : kOrdinary;
  if (fields->map != kMap0F) return kOrdinary;
  if (within(opcode, 0x41, 0x4b) || within(opcode, 0x90, 0x99)) return kAvx512;
  return opcode == 0xf7 ? kMaskedMoveSse : kOrdinary;
}

static OpcodeClass class_of_0f(const Fields* fields) {
  static const OpcodeClass kStateMoves[8] = {
      [0] = kFxsave, [1] = kFxrstor, [4] = kXsave, [5] = kXrstor};
  const Bool on_register = fields->modrm >> 6 == 3;
  switch (fields->opcode) {
    case 0x0b:
    case 0xb9:
    case 0xff:
      return kAlwaysIllegal;
    case 0xa3:
    case 0xab:
    case 0xb3:
    case 0xbb:
      return on_register ? kBitTestOfRegister : kOrdinary;
    case 0xae:
      return on_register ? kOrdinary : kStateMoves[fields->modrm >> 3 & 7];
    case 0xf7:
      return fields->operand16 ? kMaskedMoveSse : kMaskedMoveMmx;
    default:
      return kOrdinary;
  }
}

static OpcodeClass class_of(const Fields* fields) {
  if (fields->evex) return kAvx512;
  if (fields->vex) return class_of_vex(fields);
  if (fields->map == kMap0F) return class_of_0f(fields);
  if (within(fields->opcode, 0xa4, 0xa7) || within(fields->opcode, 0xaa, 0xaf)) {
    return fields->repeat ? kRepeatedString : kString;
  }
  return kOrdinary;
}

static UInt read_bytes_of(const Fields* fields) {
  const UChar opcode = fields->opcode;
  if (fields->map != kMap0F) return 0;
  const Bool shifts_by_operand =
      within(opcode, 0xd1, 0xd3) || within(opcode, 0xe1, 0xe2) || within(opcode, 0xf1, 0xf3);
  if (shifts_by_operand && fields->operand16) return 16;
  if (opcode == 0x12 && fields->repeat && fields->wide_vector) return 32;  // vmovddup
  return within(opcode, 0x60, 0x62) && !fields->operand16 ? 4 : 0;         // MMX's punpckl
}

Opcode classify_opcode(const UChar* code, UInt length) {
  const Fields fields = split((Bytes){code, code + length});
  return (Opcode){class_of(&fields), (fields.modrm & 7) + (fields.high_rm ? 8 : 0),
                  read_bytes_of(&fields)};
}
