// Ordinary code, for the comparison with cachegrind.
#include <stdint.h>
#include <stdlib.h>

enum { kSide = 256, kCount = 20000 };
static double grid[kSide][kSide];
static int keys[kCount];
static int histogram[1 << 16];

__attribute__((noinline)) static void transpose(void) {
  for (int i = 0; i < kSide; i++) {
    for (int j = 0; j < i; j++) {
      const double held = grid[i][j] + i;
      grid[i][j] = grid[j][i];
      grid[j][i] = held;
    }
  }
}

__attribute__((noinline)) static void scatter(void) {
  uint32_t state = 1;
  for (int i = 0; i < kCount; i++) keys[i] = (int)((state = state * 1664525 + 1013904223) >> 16);
}

// One read-modify-write for each key.
__attribute__((noinline)) static void tally(void) {
  for (int i = 0; i < kCount; i++) __asm__ volatile("incl %0" : "+m"(histogram[keys[i]]));
}

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

int main(void) {
  transpose();
  scatter();
  tally();
  qsort(keys, kCount, sizeof *keys, compare);
  return grid[1][9] + keys[0] + histogram[0] < 0;
}
