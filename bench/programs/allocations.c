// Ten million small allocations, of which a thousand are alive at a time.
#include <stdio.h>
#include <stdlib.h>

enum { kAlive = 1000 };

int main(int argc, char** argv) {
  static long* alive[kAlive];
  const long count = argc > 1 ? atol(argv[1]) : 10000000;
  long sum = 0;
  for (long i = 0; i < count; i++) {
    long** place = &alive[i * 7919 % kAlive];
    if (*place != NULL) sum += **place;
    free(*place);
    *place = malloc(16 + i % 5 * 8);
    **place = i;
  }
  printf("%ld\n", sum);
  return 0;
}
