// Steps itself to the second instruction of malloc, and waits there in a signal handler until it
// has read the letter 'r'. It answers every other letter with whether free has been patched.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

enum { kTrapFlag = 0x100, kPatchBytes = 12 };

static greg_t entry;
static const void* free_code;
static char free_start[kPatchBytes];

static void step(int signal, siginfo_t* info, void* context) {
  (void)signal;
  greg_t* const registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  if (info->si_code <= 0) registers[REG_EFL] |= kTrapFlag;
  if (registers[REG_RIP] <= entry || registers[REG_RIP] >= entry + kPatchBytes) return;
  registers[REG_EFL] &= ~kTrapFlag;
  for (char letter = 0; read(STDIN_FILENO, &letter, 1) == 1 && letter != 'r';) {
    const int is_patched = memcmp(free_code, free_start, kPatchBytes) != 0;
    if (write(STDOUT_FILENO, is_patched ? "1\n" : "0\n", 2) != 2) abort();
  }
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  entry = (greg_t)dlsym(RTLD_DEFAULT, "malloc");
  free_code = dlsym(RTLD_DEFAULT, "free");
  memcpy(free_start, free_code, kPatchBytes);
  static char alternate[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
  kill(getpid(), SIGTRAP);
  volatile char* const block = malloc(100);
  block[99] = 1;
  puts("allocated");
  free((void*)block);
  return 0;
}
