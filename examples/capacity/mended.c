// Makes all the passes over one block, which the cache holds, before going on to the next.
#include <stdio.h>
#include <stdlib.h>

enum { kValues = 1 << 23, kBlock = 1 << 11 };

int main(int argc, char** argv) {
  const int passes = argc > 1 ? atoi(argv[1]) : 12;
  long* values = calloc(kValues, sizeof *values);
  for (long* block = values; block < values + kValues; block += kBlock) {
    for (int pass = 0; pass < passes; pass++) {
      for (int i = 0; i < kBlock; i++) block[i] += pass;
    }
  }
  printf("%ld\n", values[kValues / 2]);
  free(values);
  return 0;
}
