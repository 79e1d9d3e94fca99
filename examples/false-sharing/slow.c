// Each thread counts in its own variable, but the variables share a cache line.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { kThreads = 2 };

struct Counter {
  atomic_long value;
};

static struct Counter counters[kThreads];
static long steps;

static void* count(void* argument) {
  struct Counter* counter = argument;
  for (long i = 0; i < steps; i++) atomic_fetch_add(&counter->value, 1);
  return NULL;
}

int main(int argc, char** argv) {
  steps = 500000L * (argc > 1 ? atoi(argv[1]) : 1);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, count, &counters[i]);
  for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
  printf("%ld\n", counters[0].value + counters[1].value);
  return 0;
}
