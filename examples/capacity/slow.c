// Makes several passes over an array that no cache holds.
#include <stdio.h>
#include <stdlib.h>

enum { kValues = 1 << 23 };

int main(int argc, char** argv) {
  const int passes = argc > 1 ? atoi(argv[1]) : 12;
  long* values = calloc(kValues, sizeof *values);
  for (int pass = 0; pass < passes; pass++) {
    for (int i = 0; i < kValues; i++) values[i] += pass;
  }
  printf("%ld\n", values[kValues / 2]);
  free(values);
  return 0;
}
