// Generates functions of random instructions, runs each from a known state, and prints a hash of
// what it leaves. The arguments after the behaviour are the seed and, to single-step, any word.
#define _GNU_SOURCE
#include <ucontext.h>

#include "registers.h"
#include "zoo.h"

// Everything lies at a fixed address, since addresses end up in registers and on the stack.
struct Arena {
  uint8_t code[16 * kPage];
  uint8_t buffer[kPage];
  uint8_t stack[kPage];
  uint64_t counters[8];
};

enum { kRcx = 1, kRsp = 4, kRbp = 5, kTrapFlag = 0x100, kAuxiliaryFlag = 0x10 };
enum Form { kRegister, kBase, kIndexed, kIndexOnly, kAbsolute, kRelative, kStack };

struct Operand {
  enum Form form;
  int base, index, scale, size_of_displacement, is_narrow;
  int64_t displacement;
};

static struct Arena* arena;
static uint8_t* out;
static uint64_t random_state;
static volatile long steps;

static uint64_t random_word(void) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (random_state ^ random_state >> 32) * 0xd6e8feb86659fd93U;
}

static int below(int limit) { return (int)((random_word() >> 33) % limit); }

static int any_register(void) {
  const int number = below(15);
  return number + (number >= kRsp);
}

static void put(uint64_t value, int size) {
  CHECK(out + size < arena->code + sizeof arena->code);
  memcpy(out, &value, size);
  out += size;
}

static void put_opcode(int opcode) {
  if (opcode > 0xff) put(opcode >> 8, 1);
  put(opcode, 1);
}

static void set_register(int number, uint64_t value) {
  put(0x48 | number >> 3, 1);
  put(0xb8 | (number & 7), 1);
  put(value, 8);
}

static void put_stack_operation(int opcode, int number) {
  if (number > 7) put(0x41, 1);
  put(opcode | (number & 7), 1);
}

static struct Operand in_register(int number) { return (struct Operand){.base = number}; }

static struct Operand relative_to(const void* target) {
  return (struct Operand){
      .form = kRelative, .size_of_displacement = 4, .displacement = (int64_t)target};
}

// This chooses an operand in the buffer or the red zone, and sets the registers that it needs.
static struct Operand in_memory(void) {
  const int64_t target = (int64_t)(arena->buffer + below(kPage - 16));
  const int is_low = target < INT32_MAX;
  struct Operand operand = {.form = kBase + below(6), .size_of_displacement = 4};
  if (operand.form == kRelative || (operand.form == kAbsolute && !is_low))
    return relative_to(pointer_to(target));
  if (operand.form == kStack) return (struct Operand){kStack, kRsp, 0, 0, 1, 0, -16 - below(112)};
  operand.displacement = target;
  if (operand.form == kAbsolute) return operand;
  operand.index = any_register();
  operand.scale = below(4);
  if (operand.form == kIndexOnly) {
    operand.displacement = target % 4096;
    set_register(operand.index, (target - operand.displacement) >> operand.scale);
    return operand;
  }
  do operand.base = any_register();
  while (operand.base == operand.index);
  const int size = below(3);
  operand.size_of_displacement = size == 2 ? 4 : size || (operand.base & 7) == kRbp;
  operand.displacement = size == 2 ? (int32_t)random_word() : size ? below(256) - 128 : 0;
  uint64_t base = target - operand.displacement;
  if (operand.form == kIndexed) {
    const uint64_t index = random_word();
    set_register(operand.index, index);
    base -= index << operand.scale;
  }
  // With a 32-bit address, the upper half of the base must not matter.
  operand.is_narrow = is_low && below(4) == 0;
  set_register(operand.base, operand.is_narrow ? base ^ random_word() << 32 : base);
  return operand;
}

static struct Operand any_operand(void) {
  return below(2) ? in_memory() : in_register(any_register());
}

// There is always a REX prefix, so byte registers are the low ones and rsp is never written.
static void emit(int prefix, int is_wide, int opcode, int reg, struct Operand operand,
                 int immediate_size) {
  const enum Form form = operand.form;
  const int has_index = form == kIndexed || form == kIndexOnly;
  const int has_base = form != kIndexOnly && form != kAbsolute && form != kRelative;
  // Where there is no base, the processor ignores the bit that extends it.
  const int base = has_base ? operand.base : kRbp + 8 * below(2);
  const int index = has_index ? operand.index : kRsp;
  const int size = operand.size_of_displacement;
  const int mode = form == kRegister ? 3 : !has_base ? 0 : size == 4 ? 2 : size;
  const int has_sib =
      form != kRegister && form != kRelative && (form != kBase || (base & 7) == kRsp);
  if (operand.is_narrow) put(0x67, 1);
  if (prefix) put(prefix, 1);
  put(0x40 | is_wide << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3, 1);
  put_opcode(opcode);
  put(mode << 6 | (reg & 7) << 3 | (has_sib ? kRsp : base & 7), 1);
  if (has_sib) put(operand.scale << 6 | (index & 7) << 3 | (base & 7), 1);
  put(operand.displacement - (form == kRelative ? (int64_t)out + 4 + immediate_size : 0), size);
  put(random_word(), immediate_size);
}

// This follows any instruction that leaves a flag undefined.
static void define_flags(void) {
  const int left = any_register();
  emit(0, 1, 0x39, left, in_register(any_register()), 0);
}

static void emit_integer(void) {
  static const int plain[] = {0x88,  0x89,  0x8a,  0x8b,  0x85,  0x87, 0x63,
                              0xfb6, 0xfb7, 0xfbe, 0xfbf, 0xfb1, 0xfc1};
  const struct Operand operand = any_operand();
  const int reg = any_register(), is_wide = below(2), prefix = below(5) ? 0 : 0x66;
  const int choice = below(8), condition = below(16);
  switch (below(11)) {
    case 0:
    case 1:
      emit(prefix, is_wide, choice * 8 + below(4), reg, operand, 0);
      break;
    case 2:
      emit(prefix, is_wide, 0x81, choice, operand, prefix && !is_wide ? 2 : 4);
      break;
    case 3:
      emit(prefix, is_wide, 0x83, choice, operand, 1);
      break;
    case 4:
      emit(0, is_wide, plain[below(sizeof plain / sizeof *plain)], reg, operand, 0);
      break;
    case 5:
      emit(prefix, is_wide, 0xf40 + condition, reg, operand, 0);
      break;
    case 6:
      emit(0, 0, 0xf90 + condition, 0, operand, 0);
      break;
    case 7:
      emit(prefix, is_wide, choice & 2 ? 0xf7 : 0xff, choice & 3, operand, 0);
      break;
    case 8:
      if (operand.form == kRegister) {
        put(choice & 1 ? 0xf5 : 0xf9, 1);
      } else {
        emit(choice & 1 ? 0xf0 : 0, is_wide, choice & 1 ? 0x11 : 0x8d, reg, operand, 0);
      }
      break;
    case 9:
      emit(0, is_wide, condition & 1 ? 0xc1 : 0xd3, choice == 6 ? 4 : choice, operand,
           condition & 1);
      define_flags();
      break;
    default:
      emit(0, is_wide, choice & 1 ? 0xfaf : 0xf7, choice & 1 ? reg : 4, operand, 0);
      define_flags();
  }
}

// Only the first kinds may have an operand in memory that is not aligned.
static void emit_vector(void) {
  static const int kinds[][2] = {{0, 0xf10},    {0, 0xf11},    {0xf3, 0xf6f}, {0xf3, 0xf7f},
                                 {0xf2, 0xf58}, {0xf3, 0xf59}, {0x66, 0xf2e}, {0x66, 0xfd6},
                                 {0x66, 0xfef}, {0x66, 0xffe}, {0x66, 0xff4}, {0x66, 0xf60},
                                 {0, 0xf5c}};
  const int choice = below(sizeof kinds / sizeof *kinds);
  const struct Operand operand = choice < 8 && below(3) ? in_memory() : in_register(below(16));
  emit(kinds[choice][0], 0, kinds[choice][1], below(16), operand, 0);
}

static uint8_t* branch(int opcode) {
  put_opcode(opcode);
  put(0, 4);
  return out;
}

static void aim(uint8_t* after_branch, const uint8_t* target) {
  const int32_t distance = (int32_t)(target - after_branch);
  memcpy(after_branch - 4, &distance, 4);
}

// These have only an 8-bit form, so they branch to a longer jump.
static uint8_t* short_branch(int opcode) {
  put(opcode, 1);
  put(0x05eb02, 3);
  return branch(0xe9);
}

static void emit_sequence(int depth);

static void emit_call(int depth) {
  uint8_t* over = branch(0xe9);
  const uint8_t* callee = out;
  emit_sequence(depth);
  const int pops = below(3) == 0;
  put(pops ? 0x0008c2 : 0xc3, pops ? 3 : 1);
  aim(over, out);
  if (pops) put_stack_operation(0x50, any_register());
  const int reg = any_register(), how = below(3);
  if (how == 0) {
    aim(branch(0xe8), callee);
    return;
  }
  const struct Operand operand = how == 1 ? in_register(reg) : relative_to(&arena->counters[7]);
  set_register(reg, (uintptr_t)callee);
  emit(0, 1, 0x89, reg, operand, 0);
  emit(0, 0, 0xff, 2, operand, 0);
}

static void emit_structure(int depth) {
  const int kind = below(8);
  if (kind < 3) {
    uint8_t* over = kind == 0 ? short_branch(0xe3) : branch(0xf80 + below(16));
    emit_sequence(depth);
    aim(over, out);
  } else if (kind == 3) {
    const struct Operand counter = relative_to(&arena->counters[depth]);
    emit(0, 1, 0xc7, 0, counter, 4);
    out -= 4;
    put(1 + below(4), 4);
    const uint8_t* top = out;
    emit_sequence(depth);
    emit(0, 1, 0xff, 1, counter, 0);
    aim(branch(0xf85), top);
  } else if (kind == 4) {
    set_register(kRcx, 1 + below(4));
    const uint8_t* top = out;
    put_stack_operation(0x50, kRcx);
    emit_sequence(depth);
    put_stack_operation(0x58, kRcx);
    aim(short_branch(0xe0 + below(3)), top);
  } else if (kind == 5) {
    emit(0, 0, 0xff, 6, any_operand(), 0);
    emit_sequence(depth);
    emit(0, 0, 0x8f, 0, any_operand(), 0);
  } else {
    emit_call(depth);
  }
}

static void emit_sequence(int depth) {
  for (int left = depth == 0 ? 40 : below(8); left > 0; left--) {
    const int kind = below(10);
    if (kind < 2 && depth < 3) {
      emit_structure(depth + 1);
    } else if (kind < 4) {
      emit_vector();
    } else {
      emit_integer();
    }
  }
}

static uint64_t mix(uint64_t hash, const void* words, size_t size) {
  for (size_t i = 0; i < size; i += 8) {
    uint64_t word;
    memcpy(&word, (const char*)words + i, 8);
    hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15U;
  }
  return hash;
}

static void randomise(void* words, size_t size) {
  for (size_t i = 0; i < size; i += 8) {
    const uint64_t word = below(4) ? random_word() : 0;
    memcpy((char*)words + i, &word, 8);
  }
}

HANDLER(count_step) { steps++; }

static void run_functions(uintptr_t address, int protection) {
  const int is_stepped = arguments[3] != NULL;
  arena = mmap(pointer_to(address), sizeof *arena, kReadWrite,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  CHECK(arena == pointer_to(address));
  CHECK(mprotect(arena->code, sizeof arena->code, protection) == 0);
  for (int i = 0; i < 40; i++) {
    if (protection == kReadRun) CHECK(mprotect(arena->code, sizeof arena->code, kReadWrite) == 0);
    piece = out = arena->code + below(64);
    emit_sequence(0);
    put(0x25ff, 6);
    put((uintptr_t)leave_piece, 8);
    if (protection == kReadRun) CHECK(mprotect(arena->code, sizeof arena->code, kReadRun) == 0);
    // The second run meets code that a recorder has seen already.
    for (int run = 0; run < 2; run++) {
      randomise(&state_before, sizeof state_before);
      randomise(arena->buffer, sizeof arena->buffer);
      state_before.registers[REG_RSP] = (uintptr_t)(arena->stack + kPage / 2);
      state_before.flags = (state_before.flags & kArithmeticFlags) | (is_stepped ? kTrapFlag : 0);
      run_piece();
      state_after.flags &= kArithmeticFlags & ~kAuxiliaryFlag;
      printf("%#lx %d: registers %016lx, memory %016lx\n", address, i,
             mix(0, &state_after, sizeof state_after),
             mix(mix(0, arena->buffer, kPage), arena->stack, kPage));
    }
  }
  CHECK((steps > 0) == is_stepped);
}

static void run_low_and_high(int protection) {
  random_state = strtoull(arguments[2], NULL, 0);
  use_alternate_stack();
  handle(SIGTRAP, count_step, SA_ONSTACK);
  run_functions(0x23450000, protection);
  run_functions(0x234567890000, protection);
}

BEHAVIOUR(read_only) { run_low_and_high(kReadRun); }
BEHAVIOUR(writable) { run_low_and_high(kReadWrite | PROT_EXEC); }
