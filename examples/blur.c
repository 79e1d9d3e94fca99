// Blurs an image twice, with the same arithmetic. One pass walks along the rows, as they lie in
// memory; the other walks down the columns. Run it under footfall to see what that costs.
#include <stdio.h>

enum { kSide = 2048 };
static float image[kSide][kSide];
static float blurred[kSide][kSide];

__attribute__((noinline)) static void blur_along_rows(void) {
  for (int y = 0; y < kSide; y++) {
    for (int x = 1; x < kSide - 1; x++) {
      blurred[y][x] = (image[y][x - 1] + image[y][x] + image[y][x + 1]) / 3;
    }
  }
}

__attribute__((noinline)) static void blur_down_columns(void) {
  for (int x = 0; x < kSide; x++) {
    for (int y = 1; y < kSide - 1; y++) {
      image[y][x] = (blurred[y - 1][x] + blurred[y][x] + blurred[y + 1][x]) / 3;
    }
  }
}

int main(void) {
  image[kSide / 2][kSide / 2] = 9;
  blur_along_rows();
  blur_down_columns();
  printf("The blurred centre is %.1f.\n", image[kSide / 2][kSide / 2]);
  return 0;
}
