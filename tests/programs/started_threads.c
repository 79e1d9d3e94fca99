// Threads that functions start. Each sweep has a length of its own, so a sum tells which counted.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sweep.h"

#define KEPT __attribute__((noinline, unused))

static volatile int calls;  // counting them keeps a function's last call from being a jump
static sem_t may_go;

static void* work(void* lines) {
  sweep((int)(intptr_t)lines);
  return NULL;
}

static void run_thread(void* (*routine)(void*), intptr_t lines) {
  pthread_t thread;
  pthread_create(&thread, NULL, routine, (void*)lines);  // NOLINT(performance-no-int-to-ptr)
  pthread_join(thread, NULL);
}

static void* delegate(void* lines) {
  run_thread(work, 20);
  if (fork() == 0) {
    sweep(300);
    _exit(0);
  }
  wait(NULL);
  return work(lines);
}

static void* work_later(void* lines) {
  sem_wait(&may_go);
  return work(lines);
}

KEPT static void solve(void) {
  run_thread(delegate, 1);
  ++calls;
}

KEPT static void launch(pthread_t* thread) {
  pthread_create(thread, NULL, work_later, (void*)4000);
  ++calls;
}

KEPT static void kernel(void) {
  sweep(7);
#ifdef _OPENMP
#pragma omp barrier
#endif
  ++calls;
}

KEPT static void team(int lines) {
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
#endif
  {
    sweep(lines);
    kernel();
    sweep(lines);
  }
}

KEPT static void starts_pool(void) {
  team(50);
  ++calls;
}

KEPT static void reuses_pool(void) {
  team(500);
  ++calls;
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "openmp") == 0) {
    starts_pool();
    reuses_pool();
    team(2000);
    return 0;
  }
  pthread_t late;
  sem_init(&may_go, 0, 0);
  launch(&late);
  solve();
  sem_post(&may_go);
  pthread_join(late, NULL);
  run_thread(work, 2000);
  return 0;
}
