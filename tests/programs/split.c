// Spends its time in known shares, in stacks of known shapes. The argument chooses which.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "known_work.h"

#define NAMED __attribute__((noinline, used)) static
#define INLINED __attribute__((always_inline)) static inline

static volatile long sink;

INLINED long thread_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

INLINED void burn(long milliseconds) {
  for (const long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;) {
    for (int i = 0; i < 200000; i++) sink += i;  // the hot line
  }
}

NAMED void heavy(void) { burn(30); }
NAMED void light(void) { burn(10); }

NAMED void both(int rounds) {
  for (int i = 0; i < rounds; i++) {
    heavy();
    light();
  }
  sink++;
}

NAMED void recurse(int depth) {
  volatile char padding[1000];
  padding[0] = 0;
  depth > 0 ? recurse(depth - 1) : both(2);
  sink += padding[0];
}

NAMED int compare(const void* a, const void* b) {
  light();
  return *(const int*)a - *(const int*)b;
}

NAMED void handler(int signal) {
  heavy();
  sink += signal;
}

NAMED void* worker(void* unused) {
  pthread_setname_np(pthread_self(), "worker");
  both(2);
  return unused;
}

NAMED void* idle(void* unused) { return unused; }

NAMED void shapes(void) {
  recurse(5);
  int numbers[] = {3, 1, 2, 0};
  qsort(numbers, 4, sizeof *numbers, compare);
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  if (fork() == 0) {
    both(2);
    _exit(0);
  }
  pthread_join(thread, NULL);
  wait(NULL);
  sink++;
}

// Each call drops the page of the linker's stubs, so that the next faults in its stub.
__attribute__((aligned(4096))) NAMED void stubs(void) {
  extern char before_stubs[] __asm__("_init");
  char* const page = before_stubs - (unsigned long)before_stubs % 4096;
  for (int i = 0; i <= 100; i++) sink += madvise(page, 4096, MADV_DONTNEED);
}

// With `replaces`, other code then takes the same address, and runs for as long.
NAMED void jit(int replaces) {
  // push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
  static const char kCode[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
  char* code = memcpy(fresh_pages(1), kCode, sizeof kCode);
  mprotect(code, 4096, PROT_READ | PROT_EXEC);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* list = fopen(path, "w");
  fprintf(list, "%lx %zx made up: loop\n", (unsigned long)code, sizeof kCode);
  fclose(list);
  ((void (*)(long))code)(300000000);
  if (replaces) {
    usleep(600000);  // for footfall to read the samples so far
    list = fopen(path, "a");
    fprintf(list, "%lx %zx made up: later loop\n", (unsigned long)code, sizeof kCode);
    fclose(list);
    ((void (*)(long))code)(300000000);
  }
  sink++;
}

// An ordinary user's timer gives samples only in user mode, so a test that needs samples among the
// faults asks for some work after each.
static int work_per_fault;

INLINED void fault(long pages) {
  char* const memory = fresh_pages(pages);
  for (long page = 0; page < pages; page++) {
    touch_pages(memory + page * 4096, 1);
    for (int i = 0; i < work_per_fault; i++) sink += i;
  }
}

NAMED void many_faults(void) { fault(30000); }
NAMED void few_faults(void) { fault(10000); }

int main(int count, char** arguments) {
  const char* what = count > 1 ? arguments[1] : "10";
  if (strcmp(what, "shapes") == 0) {
    shapes();
  } else if (strcmp(what, "deep") == 0) {
    recurse(45);
  } else if (strcmp(what, "faults") == 0) {
    work_per_fault = count > 2 ? 20000 : 0;
    many_faults();
    few_faults();
    heavy();
  } else if (strcmp(what, "stubs") == 0) {
    stubs();
  } else if (strcmp(what, "jit") == 0) {
    jit(count > 2);
  } else if (strcmp(what, "threads") == 0) {
    pthread_t thread;
    for (int i = 0; i < 1000 && pthread_create(&thread, NULL, idle, NULL) == 0; i++)
      pthread_join(thread, NULL);
  } else if (strcmp(what, "waits") == 0) {
    puts("ready");
    fflush(stdout);
    getchar();
    shapes();
  } else {
    both(atoi(what));
  }
  return 0;
}
