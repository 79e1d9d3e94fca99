// Two threads hand a turn back and forth, and the one whose turn it is works. The arguments are the
// number of turns and the steps in each. The program prints how long a turn took, in nanoseconds.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static sem_t turns[2];
static long rounds;
static long steps;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

__attribute__((noinline)) static void work(long count) {
  unsigned long value = 1;
  for (long i = 0; i < count; i++) {
    value = value * 6364136223846793005UL + i;
    __asm__ volatile("" : "+r"(value));
  }
}

static void* take_turns(void* own) {
  sem_t* other = own == &turns[0] ? &turns[1] : &turns[0];
  for (long i = 0; i < rounds; i++) {
    sem_wait(own);
    work(steps);
    sem_post(other);
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  rounds = atol(argv[1]) / 2;
  steps = atol(argv[2]);
  sem_init(&turns[0], 0, 1);
  sem_init(&turns[1], 0, 0);
  const double start = now();
  pthread_t second;
  pthread_create(&second, NULL, take_turns, &turns[1]);
  take_turns(&turns[0]);
  pthread_join(second, NULL);
  printf("%.0f\n", (now() - start) / (2.0 * (double)rounds));
  return 0;
}
