// Goes straight through three arrays of numbers that are twice as wide as they need to be.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCells = 1 << 22 };

static int64_t heights[kCells];
static int64_t rain[kCells];
static int64_t drained[kCells];

int main(int argc, char** argv) {
  const int days = argc > 1 ? 6 * atoi(argv[1]) : 12;
  for (int i = 0; i < kCells; i++) rain[i] = drained[i] = i % 7;
  for (int day = 0; day < days; day++) {
    for (int i = 0; i < kCells; i++) heights[i] += 2 * rain[i] - drained[i];
    rain[day] = heights[day] % 5;
  }
  printf("%ld\n", (long)heights[kCells / 2]);
  return 0;
}
