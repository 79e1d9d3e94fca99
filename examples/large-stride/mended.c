// Sums a matrix along its rows, the way that it lies in memory.
#include <stdio.h>
#include <stdlib.h>

enum { kSide = 2500 };

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 6;
  long(*matrix)[kSide] = malloc(sizeof(long[kSide][kSide]));
  for (int row = 0; row < kSide; row++) {
    for (int column = 0; column < kSide; column++) matrix[row][column] = row ^ column;
  }
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (int row = 0; row < kSide; row++) {
      for (int column = 0; column < kSide; column++) sum += matrix[row][column] ^ round;
    }
  }
  printf("%ld\n", sum);
  free(matrix);
  return 0;
}
