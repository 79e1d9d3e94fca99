// Faults whose figures are easy to credit to the wrong place. The first argument names one.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kValues = 1 << 17, kRows = 1000, kColumns = 1024, kCount = 50000 };

static volatile long sink;

__attribute__((noinline)) static volatile long* allocate(size_t values) {
  volatile long* block = calloc(values, sizeof *block);
  if (block == NULL) abort();
  return block;
}

// Three source lines sweep one block of 1 MiB.
static void passes(void) {
  volatile long* values = allocate(kValues);
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < kValues; i++) values[i] = 1;  // the first pass
    for (int i = 0; i < kValues; i++) values[i] = 2;  // the second pass
    for (int i = 0; i < kValues; i++) values[i] = 3;  // the third pass
  }
}

// Two operands of one source line walk one object, and lie an odd number of half rows apart.
static void half_rows_apart(void) {
  volatile long* a = allocate((2 * kRows + 1) * (size_t)kColumns);
  volatile long* b = a + (size_t)kRows * kColumns + kColumns / 2;
  for (int column = 0; column < 64; column++) {
    for (int i = column; i < kRows * kColumns; i += kColumns) sink = a[i] + b[i];
  }
}

static void two_strides(void) {
  static volatile long wide[kRows][600];
  static volatile long narrow[kRows][200];
  for (int column = 0; column < 200; column++) {
    for (int row = 0; row < kRows; row++) sink = wide[row][column] + narrow[row][column];
  }
}

// One source line has a large stride, and other misses from a sweep.
static void stride_beside_sweep(void) {
  static volatile long matrix[kRows][200];
  static volatile long list[kRows * 200 * 4];
  for (int column = 0, i = 0; column < 200; column++) {
    for (int row = 0; row < kRows; row++, i += 4) sink = matrix[row][column] + list[i];
  }
}

// Each of three loops takes a small part of the time. The rest goes on a chain of products.
static void small_strides(void) {
  static volatile long first[kRows][72];
  static volatile long second[kRows][88];
  static volatile long third[kRows][104];
  for (int column = 0; column < 40 * 64; column++) {
    for (int row = 0; row < kRows; row++) (void)first[row][column % 64];
    for (int row = 0; row < kRows; row++) (void)second[row][column % 64];
    for (int row = 0; row < kRows; row++) (void)third[row][column % 64];
  }
  unsigned long product = sink;
  for (int i = 0; i < 20000000; i++) product *= product + 2;
  sink = (long)product;
}

// Each child reads its parent's 512 KiB once.
static void brief_children(void) {
  static volatile unsigned char table[1 << 19];
  for (int i = 0; i < 1 << 19; i += 64) table[i] = 1;
  for (int child = 0; child < 12; child++) {
    if (fork() == 0) {
      for (int i = 0; i < 1 << 19; i += 64) sink = table[i];
      _exit(0);
    }
    wait(NULL);
  }
}

// Both threads write each of two lines, from source lines of their own.
static volatile long counters[16] __attribute__((aligned(64)));

static void* count_elsewhere(void* unused) {
  for (int i = 0; i < kCount; i++) counters[1 + i % 2 * 8] = i;
  return unused;
}

static void shared_from_two_places(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, count_elsewhere, NULL);
  for (int i = 0; i < kCount; i++) counters[0] = i;
  for (int i = 0; i < kCount; i++) counters[8] = i;
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "passes") == 0) passes();
  if (strcmp(argv[1], "half-rows-apart") == 0) half_rows_apart();
  if (strcmp(argv[1], "two-strides") == 0) two_strides();
  if (strcmp(argv[1], "stride-beside-sweep") == 0) stride_beside_sweep();
  if (strcmp(argv[1], "small-strides") == 0) small_strides();
  if (strcmp(argv[1], "brief-children") == 0) brief_children();
  if (strcmp(argv[1], "shared-from-two-places") == 0) shared_from_two_places();
  return 0;
}
