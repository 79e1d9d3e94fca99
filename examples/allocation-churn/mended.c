// Draws every frame in the same buffer.
#include <stdio.h>
#include <stdlib.h>

enum { kPixels = 5 << 20 };

int main(int argc, char** argv) {
  const int frames = argc > 1 ? 4 * atoi(argv[1]) : 8;
  long sum = 0;
  long* pixels = malloc(kPixels * sizeof *pixels);
  for (int frame = 0; frame < frames; frame++) {
    for (int i = 0; i < kPixels; i++) pixels[i] = i ^ frame;
    sum += pixels[(sum + frame) % kPixels];
  }
  printf("%ld\n", sum);
  free(pixels);
  return 0;
}
