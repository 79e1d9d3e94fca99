// Faults are precise: a handler sees the program's own registers, and may change any of them.
#define _GNU_SOURCE
#include <setjmp.h>
#include <ucontext.h>

#include "registers.h"
#include "zoo.h"

// The instruction at NAME_at is in the middle of a block, whose earlier work must show.
#define PIECE(name, instruction)                                                                 \
  extern const char name##_start[], name##_at[];                                                 \
  __asm__(".pushsection .text\n" #name "_start: lea 1(%r9), %r9; mov %r9, scratch(%rip)\n" #name \
          "_at: " instruction "\nlea 1(%r10), %r10; jmp leave_piece\n.popsection")

uint64_t scratch;
char guarded[kPage] __attribute__((aligned(kPage)));

PIECE(load, "mov 8(%rbx), %rax");
PIECE(modify, "add %rax, 8(%rbx)");
PIECE(divide, "divq guarded(%rip)");
PIECE(illegal, "ud2");
PIECE(trap, "int3");
PIECE(call, "call leave_piece");
PIECE(call_memory, "call *8(%rbx)");
PIECE(call_register, "call *%rbx");
PIECE(ret, "ret");
PIECE(push, "push %rax");
PIECE(pop, "pop 8(%rbx)");
PIECE(jump_memory, "jmp *8(%rbx)");
PIECE(jump, "jmp *%rbx");
PIECE(relative, "add %rcx, guarded+24(%rip)");
PIECE(copy, "rep movsb");

static greg_t seen[NGREG];
static siginfo_t seen_info;
static uint64_t* const before = state_before.registers;

HANDLER(change_everything) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  CHECK(seen_info.si_signo == 0);
  memcpy(seen, registers, sizeof seen);
  seen_info = *info;
  for (int i = 0; i < 16; i++) registers[i] = ~registers[i];
  registers[REG_EFL] ^= kArithmeticFlags;
  registers[REG_RIP] = (greg_t)leave_piece;
}

// Gives known values to the registers, and returns a page that allows no access.
static char* prepare(void) {
  use_alternate_stack();
  const int numbers[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
  for (int i = 0; i < 4; i++) handle(numbers[i], change_everything, SA_ONSTACK);
  for (int i = 0; i < 16; i++) before[i] = 0x0102030405060708U * (i + 1);
  char* hole = map_pages(3, kReadWrite) + kPage;
  CHECK(mprotect(hole, kPage, PROT_NONE) == 0);
  before[REG_RBX] = (uintptr_t)hole;
  before[REG_RSP] = (uintptr_t)(map_pages(2, kReadWrite) + kPage);
  state_before.flags = 0x891;
  return hole;
}

static void run(const void* code) {
  piece = code;
  run_piece();
}

static void expect(int number, const void* instruction, const void* address) {
  printf("signal %d, code %d\n", seen_info.si_signo, seen_info.si_code);
  CHECK(seen_info.si_signo == number);
  CHECK(seen_info.si_addr == address);
  CHECK(seen[REG_RIP] == (greg_t)instruction);
  CHECK(scratch == ++before[REG_R9]);
  for (int i = 0; i < 16; i++) {
    if ((uint64_t)seen[i] != before[i]) printf("register %d is %#llx\n", i, seen[i]);
    CHECK((uint64_t)seen[i] == before[i]);
    CHECK(state_after.registers[i] == ~before[i]);
  }
  CHECK((seen[REG_EFL] & (kArithmeticFlags | 0x100)) == 0x891);
  CHECK((state_after.flags & kArithmeticFlags) == (0x891 ^ kArithmeticFlags));
}

static void fault_in_operand(const char* code, const char* instruction) {
  const char* hole = prepare();
  run(code);
  expect(SIGSEGV, instruction, hole + 8);
}

static void fault_in_stack(const char* code, const char* instruction, int offset) {
  const char* hole = prepare();
  before[REG_RSP] = (uintptr_t)hole + 64;
  run(code);
  expect(SIGSEGV, instruction, hole + 64 + offset);
}

BEHAVIOUR(in_a_load) { fault_in_operand(load_start, load_at); }
BEHAVIOUR(in_a_read_modify_write) { fault_in_operand(modify_start, modify_at); }
BEHAVIOUR(in_a_pop_to_memory) { fault_in_operand(pop_start, pop_at); }
BEHAVIOUR(in_the_operand_of_a_call) { fault_in_operand(call_memory_start, call_memory_at); }
BEHAVIOUR(in_the_operand_of_a_jump) { fault_in_operand(jump_memory_start, jump_memory_at); }
BEHAVIOUR(in_a_call) { fault_in_stack(call_start, call_at, -8); }
BEHAVIOUR(in_an_indirect_call) { fault_in_stack(call_register_start, call_register_at, -8); }
BEHAVIOUR(in_a_return) { fault_in_stack(ret_start, ret_at, 0); }
BEHAVIOUR(in_a_push) { fault_in_stack(push_start, push_at, -8); }

BEHAVIOUR(in_a_division) {
  prepare();
  run(divide_start);
  expect(SIGFPE, divide_at, divide_at);
}

BEHAVIOUR(in_an_illegal_instruction) {
  prepare();
  run(illegal_start);
  expect(SIGILL, illegal_at, illegal_at);
}

BEHAVIOUR(after_a_breakpoint) {
  prepare();
  run(trap_start);
  expect(SIGTRAP, trap_at + 1, NULL);
}

// The kernel does not let a tracer set this selector.
BEHAVIOUR(with_an_odd_data_segment) {
  __asm__ volatile("mov %0, %%ds" : : "r"(1));
  CHECK(signal(SIGUSR1, SIG_IGN) != SIG_ERR && raise(SIGUSR1) == 0);
  printf("%.2f\n", strtod("1.25", NULL));
}

BEHAVIOUR(in_a_relative_access) {
  prepare();
  CHECK(mprotect(guarded, kPage, PROT_READ) == 0);
  run(relative_start);
  expect(SIGSEGV, relative_at, guarded + 24);
}

BEHAVIOUR(after_a_jump_to_unmapped_memory) {
  prepare();
  before[REG_RBX] = 0x1230;
  run(jump_start);
  expect(SIGSEGV, pointer_to(0x1230), pointer_to(0x1230));
}

BEHAVIOUR(after_a_jump_to_data) {
  prepare();
  guarded[0] = (char)0xc3;
  before[REG_RBX] = (uintptr_t)guarded;
  run(jump_start);
  expect(SIGSEGV, guarded, guarded);
}

BEHAVIOUR(in_the_middle_of_a_copy) {
  char* hole = prepare();
  char* source = memset(map_pages(1, kReadWrite), 7, kPage);
  before[REG_RSI] = (uintptr_t)source;
  before[REG_RDI] = (uintptr_t)hole - 100;
  before[REG_RCX] = 300;
  run(copy_start);
  // A processor may report fewer steps than fit before the hole, but the registers must agree.
  const uint64_t steps = 300 - seen[REG_RCX];
  CHECK(steps <= 100 && memcmp(hole - 100, source, steps) == 0);
  before[REG_RSI] += steps;
  before[REG_RDI] += steps;
  before[REG_RCX] -= steps;
  expect(SIGSEGV, copy_at, hole);
}

HANDLER(allow_access) {
  CHECK(mprotect(pointer_to((uintptr_t)info->si_addr & -kPage), kPage, kReadWrite) == 0);
}

BEHAVIOUR(a_copy_is_resumed) {
  char* source = map_pages(4, kReadWrite);
  for (int i = 0; i < 4 * kPage; i++) source[i] = (char)(i % 251);
  char* target = map_pages(4, PROT_NONE);
  prepare();
  handle(SIGSEGV, allow_access, SA_ONSTACK);
  before[REG_RSI] = (uintptr_t)source;
  before[REG_RDI] = (uintptr_t)target + 5;
  before[REG_RCX] = 15000;
  run(copy_start);
  CHECK(state_after.registers[REG_RCX] == 0 && memcmp(target + 5, source, 15000) == 0);
}

static sigjmp_buf way_out;
static stack_t alternate;

HANDLER(jump_out) {
  stack_t now;
  CHECK(sigaltstack(NULL, &now) == 0 && now.ss_sp == alternate.ss_sp);
  CHECK(now.ss_flags == SS_ONSTACK);
  siglongjmp(way_out, 1);
}

BEHAVIOUR(jumps_out_of_a_handler) {
  alternate = use_alternate_stack();
  handle(SIGSEGV, jump_out, SA_ONSTACK);
  volatile char* volatile hole = map_pages(1, PROT_NONE);
  static volatile int jumps;
  if (sigsetjmp(way_out, 1) != 0) jumps++;
  if (jumps < 100) *hole = 1;
  CHECK(jumps == 100);
}

__attribute__((noinline)) static int descend(int depth) {
  volatile char frame[1000];
  frame[0] = 1;
  const int below = depth == 0 ? 0 : descend(depth - 1);
  return below + frame[0];
}

static void* overflow(void* unused) {
  alternate = use_alternate_stack();
  if (sigsetjmp(way_out, 1) == 0) CHECK(descend(1 << 20) == 0);
  puts("overflowed");
  return unused;
}

// The test limits the stack to 1 MiB.
BEHAVIOUR(stack_overflow) {
  handle(SIGSEGV, jump_out, SA_ONSTACK);
  overflow(NULL);
  join(start(overflow, NULL));
}
