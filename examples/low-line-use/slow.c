// Adds up one field of many records, and so fetches all the others for nothing.
#include <stdio.h>
#include <stdlib.h>

enum { kParticles = 1 << 19 };

struct Particle {
  double position[3];
  double velocity[3];
  long kind;
  int charge;
};

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 40;
  struct Particle* particles = calloc(kParticles, sizeof *particles);
  for (int i = 0; i < kParticles; i++) particles[i].charge = i % 7;
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < kParticles; i++) sum += particles[i].charge ^ round;
  }
  printf("%ld\n", sum);
  free(particles);
  return 0;
}
