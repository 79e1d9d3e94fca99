// What the self-checking programs share. The first argument names a behaviour, which prints what it
// saw. The status is 0 if all is well, 1 after a failed check, and 77 if this machine cannot try
// it.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

#define BEHAVIOUR(name)                                              \
  static void name(void);                                            \
  __attribute__((constructor)) static void offer_##name(void) {      \
    behaviours[behaviour_count++] = (struct Behaviour){#name, name}; \
  }                                                                  \
  static void name(void)

enum { kPage = 4096, kReadWrite = PROT_READ | PROT_WRITE, kReadRun = PROT_READ | PROT_EXEC };

static struct Behaviour {
  const char* name;
  void (*run)(void);
} behaviours[64];
static int behaviour_count;
static char** arguments;

__attribute__((noreturn)) static inline void fail(const char* file, int line, const char* text) {
  dprintf(2, "%s:%d: %s is false, with errno %d\n", file, line, text, errno);
  _exit(1);
}

__attribute__((noreturn)) static inline void skip(const char* reason) {
  puts(reason);
  exit(77);
}

static inline void* pointer_to(uintptr_t address) {
  return (void*)address;  // NOLINT(performance-no-int-to-ptr)
}

static inline char* map_pages(size_t count, int protection) {
  char* pages = mmap(NULL, count * kPage, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED);
  return pages;
}

static inline void handle(int number, void (*handler)(int, siginfo_t*, void*), int flags) {
  const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
  CHECK(sigaction(number, &action, NULL) == 0);
}

// A handler, which may ignore any of its parameters.
#define HANDLER(name)                                                                           \
  static void name(int number __attribute__((unused)), siginfo_t* info __attribute__((unused)), \
                   void* context __attribute__((unused)))

static inline stack_t use_alternate_stack(void) {
  const stack_t stack = {.ss_sp = map_pages(32, kReadWrite), .ss_size = 32UL * kPage};
  CHECK(sigaltstack(&stack, NULL) == 0);
  return stack;
}

static inline pthread_t start(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument) == 0);
  return thread;
}

static inline void* join(pthread_t thread) {
  void* result = NULL;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

static inline int exit_status_of(pid_t child) {
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

// Returns once a process's first thread sleeps in the kernel.
static inline void wait_until_asleep(pid_t process) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", process);
  for (char state = 0; state != 'S'; usleep(1000)) {
    FILE* file = fopen(path, "r");
    CHECK(file != NULL && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
  }
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  arguments = argv;
  for (int i = 0; argc > 1 && i < behaviour_count; i++) {
    if (strcmp(argv[1], behaviours[i].name) != 0) continue;
    behaviours[i].run();
    puts("done");
    return 0;
  }
  return 2;
}
