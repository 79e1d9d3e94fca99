// usage: kernels [NAME]
// Runs a kernel and prints the nanoseconds of its timed part, or else lists the kernels.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernel.h"

static volatile uint64_t result;

void* touched(size_t bytes) {
  void* memory = aligned_alloc(4096, (bytes / 4096 + 1) * 4096);
  if (memory == NULL) abort();
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t))
    *(volatile uint64_t*)((char*)memory + at) = 0;
  return memory;
}

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

__attribute__((noinline)) void timed_part(const Kernel* kernel) {
  result = kernel->run(kernel->size, kernel->rounds);
}

int main(int count, char** arguments) {
  const Kernel* const lists[] = {kArrayKernels, kLinkKernels, kOtherKernels};
  for (size_t list = 0; list < sizeof lists / sizeof lists[0]; ++list) {
    for (const Kernel* kernel = lists[list]; kernel->name != NULL; ++kernel) {
      if (count == 1) puts(kernel->name);
      if (count == 1 || strcmp(kernel->name, arguments[1]) != 0) continue;
      kernel->prepare(kernel->size);
      const long start = now_ns();
      timed_part(kernel);
      printf("%ld\n", now_ns() - start);
      return 0;
    }
  }
  return count != 1;
}
