// Small loops of many kinds, whose time footfall predicts. Each has a function that prepares its
// data, and one that is timed.
#ifndef FOOTFALL_BENCH_KERNEL_H_
#define FOOTFALL_BENCH_KERNEL_H_

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char* name;
  void (*prepare)(size_t size);
  uint64_t (*run)(size_t size, size_t rounds);
  size_t size;
  size_t rounds;
} Kernel;

// Each list ends with an entry that has no name.
extern const Kernel kArrayKernels[];
extern const Kernel kLinkKernels[];
extern const Kernel kOtherKernels[];

enum { kKilo = 1 << 10, kMega = 1 << 20 };

// The memory is aligned to a page, and has been written.
void* touched(size_t bytes);

static inline uint64_t scrambled(uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return (value ^ value >> 32) * 0xd6e8feb86659fd93 >> 20;
}

// Keeps the compiler from joining one round of a loop with the next.
static inline void end_round(void) { __asm__ volatile("" ::: "memory"); }

#endif  // FOOTFALL_BENCH_KERNEL_H_
