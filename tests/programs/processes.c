// usage: processes MODE [PROGRAM...]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sweep.h"

static int in_child(int (*work)(char**), char** arguments) {
  if (fork() == 0) _exit(work(arguments));
  int status = 0;
  wait(&status);
  return WEXITSTATUS(status);
}

static int sweep_200(char** arguments) {
  (void)arguments;
  sweep(200);
  return 0;
}

static int sweep_and_exec(char** arguments) {
  sweep(200);
  execv("/no/such/program", arguments);
  sweep(20);
  return execv(arguments[0], arguments);
}

__attribute__((noinline)) static int forker(char** arguments) {
  return in_child(sweep_200, arguments) + 1;
}

__attribute__((noinline)) static int tail_caller(char** arguments) { return forker(arguments + 1); }

static int close_everything(char** arguments) {
  syscall(SYS_close_range, 0, ~0U, 0);
  for (int fd = 0; fd < 2048; fd++) close(fd);
  return in_child(sweep_and_exec, arguments);
}

static int spawn(char** arguments) {
  pid_t child = 0;
  return posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) != 0 ||
         wait(NULL) != child;
}

// Two libraries in turn, which the loader puts at one address.
static int load(char** paths) {
  for (; *paths != NULL; paths++) {
    void* library = dlopen(*paths, RTLD_NOW);
    if (library == NULL) return 1;
    ((void (*)(void))dlsym(library, "entry"))();
    dlclose(library);
  }
  return 0;
}

// Runs 3 stores from fresh memory, and then 5 loads from the same place.
static int generate_code(void) {
  unsigned char* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  long word = 0;
  for (size_t round = 0; round < 2; round++) {
    const size_t count = round == 0 ? 3 : 5;
    for (size_t i = 0; i < count; i++) {
      code[2 * i] = round == 0 ? 0x89 : 0x8b;  // mov %eax,(%rdi) or mov (%rdi),%eax
      code[2 * i + 1] = 0x07;
    }
    code[2 * count] = 0xc3;
    ((void (*)(long*))code)(&word);
  }
  return 0;
}

// Code in a file, changed through a second view of it, or by patching a private one.
static int change_mapped_code(int sharing) {
  const unsigned char code[] = {0xb8, 1, 0, 0, 0, 0xc3};  // mov $1,%eax; ret
  const int fd = memfd_create("code", 0);
  if (write(fd, code, sizeof code) != sizeof code) return 0;
  unsigned char* view = mmap(NULL, 4096, PROT_READ | PROT_EXEC, sharing, fd, 0);
  const int first = ((int (*)(void))view)();
  if (sharing == MAP_SHARED) {
    ((unsigned char*)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0))[1] = 2;
  } else {
    mprotect(view, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    view[1] = 2;
  }
  return first * 10 + ((int (*)(void))view)();
}

static int outlive(unsigned seconds) {
  if (fork() != 0) return 0;
  for (int fd = 0; fd <= 2; fd++) close(fd);
  usleep(300000);
  sweep(200);
  sleep(seconds);
  return 0;
}

int main(int argc, char** argv) {
  sweep(1000);
  const char* mode = argc > 1 ? argv[1] : "";
  char** rest = argv + 2;
  if (strcmp(mode, "fork") == 0) return forker(rest) - 1;
  if (strcmp(mode, "exec") == 0) return sweep_and_exec(rest);
  if (strcmp(mode, "close") == 0) return close_everything(rest);
  if (strcmp(mode, "spawn") == 0) return spawn(rest);
  if (strcmp(mode, "nobody") == 0) return setuid(65534) != 0 || in_child(sweep_200, rest);
  if (strcmp(mode, "load") == 0) return load(rest);
  if (strcmp(mode, "jit") == 0) return generate_code();
  if (strcmp(mode, "views") == 0) return change_mapped_code(MAP_SHARED);
  if (strcmp(mode, "patch") == 0) return change_mapped_code(MAP_PRIVATE);
  if (strcmp(mode, "truncate") == 0) return load(rest) != 0 || truncate(rest[0], 0) != 0;
  if (strcmp(mode, "tail") == 0) return tail_caller(rest) - 1;
  if (strcmp(mode, "orphan") == 0) return outlive(0);
  if (strcmp(mode, "daemon") == 0) return outlive(60);
  if (strcmp(mode, "vanish") == 0) return unlink(argv[0]) != 0 || in_child(sweep_200, rest);
  if (strcmp(mode, "huge") == 0)
    return mmap(NULL, (size_t)1 << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
  if (strcmp(mode, "read") == 0) return getchar() != EOF;
  if (strcmp(mode, "syscall") == 0) return syscall(9999) != -1;
  return 0;
}
