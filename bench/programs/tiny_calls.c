// Prints the nanoseconds that a call of an empty function takes, over so many of them.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) static void nothing(void) { __asm__ volatile(""); }

__attribute__((no_instrument_function)) static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int count, char** words) {
  const long calls = count > 1 ? atol(words[1]) : 1;
  const double start = now();
  for (long i = 0; i < calls; ++i) nothing();
  printf("%f\n", (now() - start) / (double)calls);
  return 0;
}
