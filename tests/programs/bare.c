// With no C library it runs the same instructions on every processor, and under Valgrind.
#include <sys/syscall.h>

static volatile unsigned sink;

static long kernel(long number) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
  return number;
}

__attribute__((noinline)) static unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__attribute__((noinline)) static void clear(void) {
  static char room[40];
  char* place = room;
  unsigned long count = sizeof room;
  __asm__ volatile("rep stosb" : "+D"(place), "+c"(count) : "a"(0) : "memory");
}

__attribute__((noinline)) static void ask(void) { sink += kernel(SYS_getpid) > 0; }

__attribute__((noinline)) static void deep(unsigned n) {
  if (n > 0) deep(n - 1);
  sink++;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((force_align_arg_pointer)) void _start(void) {
  static void (*const volatile kChoices[])(void) = {clear, ask};
  for (unsigned i = 0; i < 12; i++) {
    sink += fibonacci(i);
    kChoices[i % 2]();
  }
  deep(100);
  kernel(SYS_exit);
}
