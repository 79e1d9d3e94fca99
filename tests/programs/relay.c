// Five times, the main thread runs for 10 ms, sleeps for 20, and then wakes a thread that waits in
// a read. Each part is a function and a region.
#define _GNU_SOURCE
#include <footfall/footfall.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static int ends[2];

__attribute__((no_instrument_function)) static long long run_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((noinline)) static void spin(void) {
  for (const long long end = run_time() + 10000000; run_time() < end;) {
    for (volatile int step = 0; step < 100000; ++step) continue;
  }
}

__attribute__((noinline)) static void nap(void) {
  const struct timespec time = {0, 20000000};
  nanosleep(&time, NULL);
}

static void* listen_to_main(void* nothing) {
  pthread_setname_np(pthread_self(), "listener");
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) continue;
  return nothing;
}

int main(void) {
  pthread_t listener;
  if (pipe(ends) != 0 || pthread_create(&listener, NULL, listen_to_main, NULL) != 0) return 1;
  for (int i = 0; i < 5; ++i) {
    footfall_region_begin("work");
    footfall_region_begin("turn");
    spin();
    footfall_region_end("work");
    nap();
    footfall_region_end("turn");
    if (write(ends[1], "", 1) != 1) return 1;
  }
  close(ends[1]);
  return pthread_join(listener, NULL);
}
