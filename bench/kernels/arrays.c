// Kernels over arrays of numbers. `size` is the number in each array, or a matrix's side.
#include <string.h>

#include "kernel.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

static double* restrict a;
static double* restrict b;
static double* restrict c;

static double* numbers(size_t count) {
  double* all = touched(count * sizeof *all);
  for (size_t i = 0; i < count; ++i) all[i] = 1 + (double)(i % 7);
  return all;
}

static void one_array(size_t size) { a = numbers(size); }

static void two_arrays(size_t size) {
  one_array(size);
  b = numbers(size);
}

static void three_arrays(size_t size) {
  two_arrays(size);
  c = numbers(size);
}

static void one_matrix(size_t side) { one_array(side * side); }
static void two_matrices(size_t side) { two_arrays(side * side); }
static void three_matrices(size_t side) { three_arrays(side * side); }

static uint64_t sum(size_t size, size_t rounds) {
  const uint64_t* words = (const void*)a;
  uint64_t total = 0;
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < size; ++i) total += words[i];
  }
  return total;
}

static uint64_t dot(size_t size, size_t rounds) {
  double total = 0;
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < size; ++i) total += a[i] * b[i];
  }
  return (uint64_t)total;
}

static uint64_t triad(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < size; ++i) a[i] = b[i] + 3 * c[i];
  }
  return 0;
}

static uint64_t update_backwards(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = size; i-- > 0;) a[i] += 1;
  }
  return 0;
}

static uint64_t copy(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) memcpy(a, b, size * sizeof *a);
  return 0;
}

static uint64_t clear(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) memset(a, 0, size * sizeof *a);
  return 0;
}

static uint64_t stream_out(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
#ifdef __x86_64__
    for (size_t i = 0; i < size; i += 2) _mm_stream_pd(&a[i], _mm_set1_pd(2));
#else
    for (size_t i = 0; i < size; ++i) a[i] = 2;
#endif
  }
  return 0;
}

static uint64_t sum_every(size_t step, size_t size, size_t rounds) {
  const uint64_t* words = (const void*)a;
  uint64_t total = 0;
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < size; i += step) total += words[i];
  }
  return total;
}

static uint64_t field_of_64_bytes(size_t size, size_t rounds) { return sum_every(8, size, rounds); }
static uint64_t field_of_328_bytes(size_t size, size_t rounds) {
  return sum_every(41, size, rounds);
}

static uint64_t columns(size_t side, size_t rounds) {
  double total = 0;
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t column = 0; column < side; ++column) {
      for (size_t row = 0; row < side; ++row) total += a[row * side + column];
    }
  }
  return (uint64_t)total;
}

static uint64_t transpose(size_t side, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 0; i < side; ++i) {
      for (size_t j = 0; j < side; ++j) a[j * side + i] = b[i * side + j];
    }
  }
  return 0;
}

static uint64_t multiply_by_columns(size_t side, size_t rounds) {
  for (size_t i = 0; i < rounds; ++i) {
    for (size_t j = 0; j < side; ++j) {
      double total = 0;
      for (size_t k = 0; k < side; ++k) total += b[i * side + k] * c[k * side + j];
      a[i * side + j] = total;
    }
  }
  return 0;
}

static uint64_t multiply_by_rows(size_t side, size_t rounds) {
  for (size_t i = 0; i < rounds; ++i) {
    for (size_t k = 0; k < side; ++k) {
      const double factor = b[i * side + k];
      for (size_t j = 0; j < side; ++j) a[i * side + j] += factor * c[k * side + j];
    }
  }
  return 0;
}

static uint64_t stencil(size_t side, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = side + 1; i < side * (side - 1) - 1; ++i)
      a[i] = 0.2 * (b[i] + b[i - 1] + b[i + 1] + b[i - side] + b[i + side]);
  }
  return 0;
}

static uint64_t running_quotient(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t i = 1; i < size; ++i) a[i] = b[i] / (1 + a[i - 1]);
  }
  return 0;
}

const Kernel kArrayKernels[] = {
    {"sum-in-memory", one_array, sum, 16UL * kMega, 3},
    {"triad-in-memory", three_arrays, triad, 8UL * kMega, 3},
    {"triad-in-cache", three_arrays, triad, 8UL * kKilo, 4000},
    {"sum-in-last-cache", one_array, sum, 512UL * kKilo, 100},
    {"dot-in-first-cache", two_arrays, dot, kKilo, 20000},
    {"dot-in-memory", two_arrays, dot, 8UL * kMega, 3},
    {"update-backwards", one_array, update_backwards, 16UL * kMega, 2},
    {"streaming-stores", one_array, stream_out, 16UL * kMega, 3},
    {"memcpy-in-memory", two_arrays, copy, 8UL * kMega, 2},
    {"memset-in-memory", one_array, clear, 12UL * kMega, 1},
    {"field-of-328-bytes", one_array, field_of_328_bytes, 32UL * kMega, 6},
    {"field-of-64-bytes", one_array, field_of_64_bytes, 16UL * kMega, 6},
    {"columns", one_matrix, columns, 3000, 1},
    {"aligned-columns", one_matrix, columns, 2048, 2},
    {"aligned-transpose", two_matrices, transpose, 1024, 4},
    {"transpose", two_matrices, transpose, 2500, 1},
    {"multiply-by-columns", three_matrices, multiply_by_columns, 700, 50},
    {"multiply-by-rows", three_matrices, multiply_by_rows, 700, 100},
    {"stencil", two_matrices, stencil, 2500, 3},
    {"running-quotient", two_arrays, running_quotient, 4UL * kMega, 1},
    {0}};
