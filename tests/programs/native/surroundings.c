// What a program can learn of its processor, and work whose misses depend on where the stack lies.
#define _GNU_SOURCE
#include "zoo.h"

#define SHOW(feature) (__builtin_cpu_supports(feature) ? puts(feature) : 0)

BEHAVIOUR(features) {
  SHOW("sse4.2"), SHOW("popcnt"), SHOW("ssse3");
  SHOW("avx"), SHOW("avx2"), SHOW("fma"), SHOW("bmi"), SHOW("bmi2");
  SHOW("avx512f"), SHOW("avx512bw"), SHOW("avx512cd"), SHOW("avx512dq"), SHOW("avx512vl");
  SHOW("avx512vbmi"), SHOW("avx512vnni"), SHOW("gfni"), SHOW("sse4a");
}

// Without OSXSAVE there is no xgetbv, and only the x87 and SSE registers exist.
BEHAVIOUR(saved_state) {
  unsigned leaf = 1, features = 0, state = 3;
  __asm__ volatile("cpuid" : "+a"(leaf), "+c"(features) : : "rbx", "rdx");
  if (features >> 27 & 1) __asm__ volatile("xgetbv" : "=a"(state) : "c"(0) : "rdx");
  printf("%u\n", state);
}

// The records straddle lines or not, as the stack's alignment has it.
__attribute__((noinline)) static void walk_stack(void) {
  volatile char records[1024][128];
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < 1024; i++) records[i][0] = 1, records[i][47] = 1;
  }
  CHECK(records[0][0] == 1);
}

BEHAVIOUR(stack) { walk_stack(); }

BEHAVIOUR(places) {
  void* block = malloc(100);
  printf("%p %p %p %p\n", __builtin_frame_address(0), block, map_pages(1, kReadWrite), &arguments);
  free(block);
}
