// usage: signals MODE
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "sweep.h"

static char* page;
static sigjmp_buf way_out;
static volatile sig_atomic_t alarms;
static char handler_stack[1 << 16];
static long scratch[8] __attribute__((aligned(16)));

// Each makes two writes, an instruction that may fault, and three more writes, in one block.
#define AROUND(name, instruction)                                          \
  __attribute__((noinline)) static void name(void* operand) {              \
    __asm__ volatile("movq %0, (%1); movq %0, 8(%1); " instruction         \
                     "; movq %0, 16(%1); movq %0, 24(%1); movq %0, 32(%1)" \
                     :                                                     \
                     : "D"(operand), "S"(scratch)                          \
                     : "rax", "rdx", "xmm0", "memory");                    \
  }
AROUND(store, "movq %0, (%0)")
AROUND(unused_load, "movq (%0), %%rax; xorl %%eax, %%eax")
AROUND(aligned_load, "movaps (%0), %%xmm0")
AROUND(divide, "xorl %%edx, %%edx; divq %0")
AROUND(trap, "ud2")

static void unprotect(int signal) {
  mprotect(page, 4096, signal != 0 ? PROT_READ | PROT_WRITE : 0);
}
static void jump_out(int signal) { siglongjmp(way_out, signal); }

static void count_alarm(int signal) {
  sweep(signal == SIGALRM ? 10 : 0);
  alarms = alarms + 1;
}

static void handle(int signal, void (*handler)(int)) {
  const stack_t stack = {handler_stack, 0, sizeof handler_stack};
  sigaltstack(&stack, NULL);
  const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  sigaction(signal, &action, NULL);
}

static void resume_after_faults(void) {
  page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  handle(SIGSEGV, unprotect);
  for (int i = 0; i < 10; i++) {
    unprotect(0);
    store(page);
  }
}

static void take_alarms(void) {
  handle(SIGALRM, count_alarm);
  const struct itimerval often = {{0, 2000}, {0, 2000}};
  setitimer(ITIMER_REAL, &often, NULL);
  int rounds = 0;
  for (; alarms < 20; rounds++) sweep(1000);
  signal(SIGALRM, SIG_IGN);
  printf("%d\n", rounds * 1000 + alarms * 10);
}

// Sweeps until it is ended, or for as long as the file named by UNTIL is missing.
static void keep_going(void) {
  const char* until = getenv("UNTIL");
  sweep(1000);
  printf("%d\n", getpid());
  fflush(stdout);
  while (until == NULL || access(until, F_OK) != 0) {
    for (int i = 0; i < 1000; i++) sweep(1000);
  }
  puts("finished");
}

static void fault(const char* mode) {
  if (strcmp(mode, "store") == 0) store(NULL);
  if (strcmp(mode, "unused_load") == 0) unused_load(NULL);
  if (strcmp(mode, "aligned_load") == 0) aligned_load(scratch + 1);
  if (strcmp(mode, "divide") == 0) divide(NULL);
  if (strcmp(mode, "trap") == 0) trap(NULL);
}

__attribute__((noinline)) static void wide(void) {
  __asm__ volatile("vmovdqu64 (%0), %%zmm0" : : "r"(scratch));
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "alarms") == 0) take_alarms();
  if (strcmp(mode, "resume") == 0) resume_after_faults();
  if (strcmp(mode, "stubborn") == 0) signal(SIGTERM, SIG_IGN);
  if (strcmp(mode, "stubborn") == 0 || strcmp(mode, "forever") == 0) keep_going();
  if (strcmp(mode, "escape") == 0) {
    handle(SIGSEGV, jump_out);
    if (sigsetjmp(way_out, 1) == 0) store(NULL);
    sweep(500);
  }
  if (strcmp(mode, "kill") == 0 || strcmp(mode, "avx512") == 0) sweep(500);
  if (strcmp(mode, "avx512") == 0) wide();
  if (strcmp(mode, "kill") == 0) {
    if (fork() == 0) _exit(kill(getppid(), SIGKILL));
    pause();
  }
  fault(mode);
  return 0;
}
