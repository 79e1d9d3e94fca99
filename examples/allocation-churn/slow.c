// Gets a new buffer for each frame. The allocator gives so large a block back to the kernel, and
// every page of the next one faults.
#include <stdio.h>
#include <stdlib.h>

enum { kPixels = 5 << 20 };

int main(int argc, char** argv) {
  const int frames = argc > 1 ? 4 * atoi(argv[1]) : 8;
  long sum = 0;
  for (int frame = 0; frame < frames; frame++) {
    long* pixels = malloc(kPixels * sizeof *pixels);
    for (int i = 0; i < kPixels; i++) pixels[i] = i ^ frame;
    sum += pixels[(sum + frame) % kPixels];
    free(pixels);
  }
  printf("%ld\n", sum);
  return 0;
}
