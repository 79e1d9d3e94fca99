// Updates random words of a 256 MB array. No address depends on a load, so the processor overlaps
// the misses, and the program is as fast as it can be beside its analysis.
//
// usage: random_walk [STEPS]
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kWordBits = 25 };

int main(int argc, char** argv) {
  const uint64_t steps = argc > 1 ? strtoull(argv[1], NULL, 10) : 20000000;
  uint64_t* words = calloc((size_t)1 << kWordBits, sizeof *words);
  if (words == NULL) return 1;
  uint64_t state = 1;
  uint64_t sum = 0;
  for (uint64_t step = 0; step < steps; step++) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    sum += words[state >> (64 - kWordBits)]++;
  }
  printf("%llu\n", (unsigned long long)sum);
  free(words);
  return 0;
}
