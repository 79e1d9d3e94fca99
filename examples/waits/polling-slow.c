// The main thread looks at a flag again and again, and sleeps a little in between.
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static atomic_int is_ready;
static unsigned long result;

static void* produce(void* unused) {
  result = compute(200000000);
  is_ready = 1;
  return unused;
}

int main(void) {
  pthread_t producer;
  pthread_create(&producer, NULL, produce, NULL);
  while (!is_ready) usleep(500);
  printf("%lu\n", result);
  pthread_join(producer, NULL);
  return 0;
}
