// A function with known counts, which the test programs call from every kind of place.
#ifndef FOOTFALL_TESTS_SWEEP_H_
#define FOOTFALL_TESTS_SWEEP_H_

enum { kSweepLines = 4096 };
static volatile char swept[kSweepLines][64] __attribute__((aligned(64)));

// Writes one byte in each of the first `lines` lines, and reads only its return address.
__attribute__((noinline, unused)) static void sweep(int lines) {
  for (int i = 0; i < lines; i++) swept[i][0] = 1;  // the sweep's line
}

#endif  // FOOTFALL_TESTS_SWEEP_H_
