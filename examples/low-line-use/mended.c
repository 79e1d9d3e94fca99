// Keeps the field that is added up in an array of its own.
#include <stdio.h>
#include <stdlib.h>

enum { kParticles = 1 << 19 };

struct Particle {
  double position[3];
  double velocity[3];
  long kind;
};

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 40;
  struct Particle* particles = calloc(kParticles, sizeof *particles);
  int* charges = calloc(kParticles, sizeof *charges);
  for (int i = 0; i < kParticles; i++) charges[i] = i % 7;
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < kParticles; i++) sum += charges[i] ^ round;
  }
  printf("%ld\n", sum);
  free(charges);
  free(particles);
  return 0;
}
