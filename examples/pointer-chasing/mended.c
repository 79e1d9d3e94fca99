// Keeps the items in an array, in the order that they are visited.
#include <stdio.h>
#include <stdlib.h>

enum { kItems = 1 << 19 };

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 6;
  long* values = malloc(kItems * sizeof *values);
  for (int i = 0; i < kItems; i++) values[i] = i;
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < kItems; i++) sum += values[i] ^ round;
  }
  printf("%ld\n", sum);
  free(values);
  return 0;
}
