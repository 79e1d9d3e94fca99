// Updates the start of each channel in turn. They are a power of two apart, so they all want the
// same few sets of the cache, though together they would fit easily.
#include <stdio.h>
#include <stdlib.h>

enum { kChannels = 32, kSamples = 4096, kActive = 64 };

static volatile int channels[kChannels][kSamples];

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 4;
  for (int step = 0; step < 1000 * rounds; step++) {
    for (int sample = 0; sample < kActive; sample++) {
      for (int channel = 0; channel < kChannels; channel++) channels[channel][sample] += channel;
    }
  }
  printf("%d\n", channels[kChannels - 1][0]);
  return 0;
}
