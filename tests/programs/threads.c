// usage: threads pthreads|openmp|many|at-once COUNT
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sweep.h"

static void* work(void* unused) {
  for (int round = 0; round < 100; round++) sweep(100);
  return unused;
}

static void* rest(void* unused) {
  pause();
  return unused;
}

static void* announce(void* started) {
  sem_post(started);
  return rest(NULL);
}

static void* meet(void* barrier) {
  pthread_barrier_wait(barrier);
  return rest(NULL);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  pthread_t threads[4];
  if (strcmp(mode, "pthreads") == 0) {
    // The resting thread must run before the process ends, or it has no access to be counted by.
    static sem_t started;
    sem_init(&started, 0, 0);
    pthread_create(&threads[3], NULL, announce, &started);
    sem_wait(&started);
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  } else if (strcmp(mode, "many") == 0) {
    for (int i = 0; i < 300; i++) {
      pthread_create(threads, NULL, work, NULL);
      pthread_join(threads[0], NULL);
    }
  } else if (strcmp(mode, "at-once") == 0) {
    static pthread_barrier_t all_there;
    const unsigned count = (unsigned)strtoul(argv[2], NULL, 10);
    pthread_barrier_init(&all_there, NULL, count);
    for (unsigned i = 1; i < count; i++) pthread_create(threads, NULL, meet, &all_there);
    pthread_barrier_wait(&all_there);
  } else {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 200; round++) {
      sweep(1000);
#pragma omp barrier
    }
#endif
  }
  return 0;
}
