// Kernels that compute, branch, call the C library or take page faults.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernel.h"

static uint32_t* values;

static void nothing(size_t size) { (void)size; }

static void random_values(size_t size) {
  values = touched(size * sizeof *values);
  for (size_t i = 0; i < size; ++i) values[i] = scrambled(i);
}

static int compare(const void* a, const void* b) {
  return (*(const uint32_t*)a > *(const uint32_t*)b) - (*(const uint32_t*)a < *(const uint32_t*)b);
}

static uint64_t sort(size_t size, size_t rounds) {
  qsort(values, size, sizeof *values, compare);
  return rounds;
}

static uint64_t sift_heap(size_t size, size_t rounds) {
  for (size_t i = 0; i < rounds; ++i) {
    size_t at = 0;
    for (size_t child = 1; child + 1 < size; at = child, child = 2 * at + 1) {
      child += values[child + 1] < values[child];
      values[at] = values[child];
    }
    values[at] = scrambled(i);
  }
  return 0;
}

static uint64_t hash_bytes(size_t size, size_t rounds) {
  const uint8_t* bytes = (const void*)values;
  uint64_t hash = 0;
  for (; rounds > 0; --rounds) {
    for (size_t i = 0; i < size * sizeof *values; ++i) hash = (hash ^ bytes[i]) * 0x100000001b3;
  }
  return hash;
}

static uint64_t count_bytes(size_t size, size_t rounds) {
  static uint32_t counts[256];
  const uint8_t* bytes = (const void*)values;
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < size * sizeof *values; ++i) ++counts[bytes[i]];
  }
  return counts[0];
}

static uint64_t interpret(size_t size, size_t rounds) {
  volatile uint64_t state[4] = {0};
  for (; rounds > 0; --rounds) {
    for (size_t i = 0; i < size; ++i) {
      const uint32_t value = values[i];
      if (value % 4 == 0) {
        state[0] += value;
      } else if (value % 4 == 1) {
        state[1] ^= state[0];
      } else {
        state[2] = state[1] * state[3] + value;
      }
    }
  }
  return state[2];
}

static uint64_t escape_times(size_t size, size_t rounds) {
  uint64_t total = 0;
  for (size_t i = 0; i < size; ++i) {
    const double start = -2 + 2.5 * (double)i / (double)size;
    double x = 0;
    double y = 0;
    for (size_t step = 0; step < rounds && x * x + y * y < 4; ++step, ++total) {
      const double next = x * x - y * y + start;
      y = 2 * x * y + 0.3;
      x = next;
    }
  }
  return total;
}

static uint64_t call_math(size_t size, size_t rounds) {
  double total = 0;
  for (size_t i = 1; i < size * rounds; ++i) total += exp(1e-6 * (double)i) * log((double)i);
  return (uint64_t)total;
}

static uint64_t allocate(size_t size, size_t rounds) {
  void** blocks = touched(size * sizeof *blocks);
  for (size_t i = 0; i < rounds; ++i) {
    void** block = &blocks[scrambled(i) % size];
    free(*block);
    *block = malloc(16 + i % 5 * 24);
  }
  free(blocks);
  return 0;
}

static uint64_t map_again(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds) {
    char* pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += 4096) pages[at] = 1;
    munmap(pages, size);
  }
  return 0;
}

static uint64_t fill_new_memory(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds) free(touched(size));
  return 0;
}

const Kernel kOtherKernels[] = {{"qsort", random_values, sort, 300000, 1},
                                {"heap", random_values, sift_heap, 64UL * kKilo, 400000},
                                {"hash-bytes", random_values, hash_bytes, kMega, 5},
                                {"count-bytes", random_values, count_bytes, kMega, 6},
                                {"random-branches", random_values, interpret, kMega, 5},
                                {"escape-times", nothing, escape_times, 100000, 200},
                                {"math-calls", nothing, call_math, kMega, 2},
                                {"malloc", nothing, allocate, 4000, 1500000},
                                {"page-faults", nothing, map_again, kMega, 100},
                                {"fill-new-memory", nothing, fill_new_memory, 40UL * kMega, 2},
                                {0}};
