// What the examples of waits share: some arithmetic that stands for real work, and threads to do
// it.
#pragma once

#include <pthread.h>
#include <stdlib.h>

// Takes about a millisecond for each million steps.
__attribute__((noinline, unused)) static unsigned long compute(long steps) {
  unsigned long value = 1;
  for (long i = 0; i < steps; i++) {
    value = value * 6364136223846793005UL + i;
    __asm__ volatile("" : "+r"(value));
  }
  return value;
}

__attribute__((unused)) static void run_threads(int count, void* (*body)(void*)) {
  pthread_t* threads = calloc(count, sizeof *threads);
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, body, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  free(threads);
}
