// Always has threads that are just ending. They all share one core with a busy thread, so each
// takes long to end. It answers each line of its input.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>

static void* end_at_once(void* unused) { return unused; }

static void* make_threads(void* unused) {
  for (pthread_t thread; pthread_create(&thread, NULL, end_at_once, NULL) == 0;)
    pthread_join(thread, NULL);
  return unused;
}

static void* keep_busy(void* unused) {
  for (;;) __builtin_ia32_pause();
  return unused;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t thread;
  for (int i = 0; i < 3; ++i) pthread_create(&thread, NULL, make_threads, NULL);
  pthread_create(&thread, NULL, keep_busy, NULL);
  for (char line[8]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) puts("alive");
  return 0;
}
