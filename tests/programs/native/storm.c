// Thousands of signals arrive at random moments, while every register holds a known value.
#define _GNU_SOURCE
#include <link.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

#include "zoo.h"

// This gives the values 1 to 15 to the registers, in the order of a signal's context, and runs
// code that keeps them. Then it stores them, the flags, and a word that lay in the red zone.
void churn(uint64_t* results, uint64_t flags);
extern const char steady_start[], steady_end[];
__asm__(
    ".macro each_register action\n"
    ".set place, 0\n"
    ".irp r, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx\n"
    "\\action \\r\n"
    ".set place, place+1\n"
    ".endr\n"
    ".endm\n"
    ".macro give r; movabs $0x0101010101010101*(place+1), %\\r; .endm\n"
    ".macro keep r; mov %\\r, 8*place(%rsp); .endm\n"
    ".pushsection .data.rel.ro, \"aw\"; targets: .quad leaf, 2f; .popsection\n"
    ".pushsection .text\n"
    "churn: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rdi\n"
    "sub $1024, %rsp; push %rsi; popf; each_register give\n"
    "mov %r15, -120(%rsp)\n"
    "steady_start: .rept 20\n"
    "call leaf; call *targets(%rip); push %rax; mov %rbx, 16(%rsp); pop %rax; jo 1f; nop; 1:\n"
    ".endr\n"
    "jmp *targets+8(%rip)\n"
    "leaf: xchg %rax, %rax; ret\n"
    "2: steady_end: push %rax; push %rcx; push %rsi; push %rdi; push %r11\n"
    "lea 64(%rsp), %rsi; lea 512(%rsp), %rdi; mov $200, %ecx; rep movsb\n"
    "mov $100, %ecx; rep stosb; jrcxz 3f; ud2\n"
    "3: mov $110, %eax; syscall\n"
    "4: lea 4b(%rip), %rax; not %rax; lea 1(%rax, %rcx), %rcx; jrcxz 5f; ud2\n"
    "5: lea 6f(%rip), %rax; jmp *%rax\n"
    "6: pop %r11; pop %rdi; pop %rsi; pop %rcx; pop %rax\n"
    "each_register keep\n"
    "pushf; pop %rax; mov %rax, 120(%rsp); mov -120(%rsp), %rax; mov %rax, 128(%rsp)\n"
    "mov %rsp, %rsi; mov 1024(%rsp), %rdi; mov $17, %ecx; rep movsq; add $1032, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
    ".popsection");

static const uint64_t kOnes = 0x0101010101010101;
enum { kFlags = 0x8d5 };

static uintptr_t code_ranges[32][2];
static int range_count, signal_count;
static __thread timer_t timer;
static __thread volatile int heard;
static __thread volatile uint64_t flags;
static __thread unsigned seed;

static int add_ranges(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size, (void)unused;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const Elf64_Phdr* segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    code_ranges[range_count][0] = module->dlpi_addr + segment->p_vaddr;
    code_ranges[range_count++][1] = segment->p_memsz;
  }
  return 0;
}

// Each signal asks for the next, so however slow the handler is, they never pile up.
static void arm(void) {
  const struct itimerspec once = {.it_value.tv_nsec = 5000 + rand_r(&seed) % 200000};
  CHECK(timer_settime(timer, 0, &once, NULL) == 0);
}

HANDLER(inspect) {
  const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const uintptr_t at = registers[REG_RIP];
  int is_own_code = 0;
  for (int i = 0; i < range_count; i++) is_own_code |= at - code_ranges[i][0] < code_ranges[i][1];
  CHECK(is_own_code);
  if (at >= (uintptr_t)steady_start && at <= (uintptr_t)steady_end) {
    for (int i = 0; i < 15; i++) CHECK((uint64_t)registers[i] == kOnes * (i + 1));
    CHECK((uint64_t)(registers[REG_EFL] & kFlags) == flags);
  }
  if (++heard < signal_count) arm();
}

static void* endure(void* unused) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
  event._sigev_un._tid = gettid();
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  arm();
  for (unsigned round = 0; heard < signal_count; round++) {
    uint64_t* results = malloc(17 * sizeof *results + round % 3000);
    CHECK(results != NULL);
    flags = round * 0x9e37U & kFlags;
    churn(results, flags);
    for (int i = 0; i < 15; i++) CHECK(results[i] == kOnes * (i + 1));
    CHECK((results[15] & kFlags) == flags && results[16] == kOnes * 8);
    free(results);
  }
  return unused;
}

static void prepare(int count) {
  signal_count = count;
  dl_iterate_phdr(add_ranges, NULL);
  handle(SIGALRM, inspect, 0);
}

HANDLER(count_tick) { heard += 1; }

static void work_beside_ticks(void) {
  for (volatile long step = 0; step < 3000000 || heard < 100;) step += 1;
}

BEHAVIOUR(from_a_fast_interval_timer) {
  handle(SIGALRM, count_tick, 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 40}, {0, 40}}, NULL) == 0);
  work_beside_ticks();
}

BEHAVIOUR(from_a_fast_posix_timer) {
  handle(SIGRTMIN, count_tick, 0);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 40000}, {0, 40000}}, NULL) == 0);
  work_beside_ticks();
}

BEHAVIOUR(in_one_thread) {
  prepare(4000);
  endure(NULL);
}

BEHAVIOUR(in_four_threads) {
  prepare(1000);
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) threads[i] = start(endure, NULL);
  for (int i = 0; i < 4; i++) join(threads[i]);
}

HANDLER(hear) { heard = context != NULL; }

// The kernel cannot tell whose trap flag it is, if a thread is stepped at this instruction.
BEHAVIOUR(just_before_popf) {
  handle(SIGUSR1, hear, 0);
  long result = SYS_kill;
  __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; syscall; popf; lea 128(%%rsp), %%rsp"
                   : "+a"(result)
                   : "D"((long)getpid()), "S"((long)SIGUSR1)
                   : "rcx", "r11", "memory");
  CHECK(result == 0 && heard == 1);
}
