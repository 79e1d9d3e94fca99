// A line of padding after each channel spreads them over the sets of the cache.
#include <stdio.h>
#include <stdlib.h>

enum { kChannels = 32, kSamples = 4096, kActive = 64 };

static volatile int channels[kChannels][kSamples + 16];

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
