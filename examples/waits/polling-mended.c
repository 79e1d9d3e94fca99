// The main thread blocks on a semaphore until the result is ready.
#include <semaphore.h>
#include <stdio.h>

#include "work.h"

static sem_t ready;
static unsigned long result;

static void* produce(void* unused) {
  result = compute(200000000);
  sem_post(&ready);
  return unused;
}

int main(void) {
  sem_init(&ready, 0, 0);
  pthread_t producer;
  pthread_create(&producer, NULL, produce, NULL);
  sem_wait(&ready);
  printf("%lu\n", result);
  pthread_join(producer, NULL);
  return 0;
}
