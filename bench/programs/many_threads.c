// Starts many threads: "in-turn N" one at a time, or "together N" all at once.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { kMostAtOnce = 1000, kLineBytes = 64 };

static volatile char table[1 << 20];
static pthread_barrier_t all_alive;

static void* count(void* unused) {
  ++table[0];
  return unused;
}

static void* read_table(void* unused) {
  pthread_barrier_wait(&all_alive);
  for (size_t at = 0; at < sizeof table; at += kLineBytes) (void)table[at];
  pthread_barrier_wait(&all_alive);
  return unused;
}

int main(int arguments, char** words) {
  if (arguments != 3) return 2;
  const long total = strtol(words[2], NULL, 10);
  const long at_once = strcmp(words[1], "together") == 0 ? total : 1;
  if (at_once < 1 || at_once > kMostAtOnce) return 2;
  static pthread_t threads[kMostAtOnce];
  pthread_barrier_init(&all_alive, NULL, at_once);
  for (long started = 0; started < total; started += at_once) {
    for (long i = 0; i < at_once; ++i) {
      if (pthread_create(&threads[i], NULL, at_once == 1 ? count : read_table, NULL) != 0) return 1;
    }
    for (long i = 0; i < at_once; ++i) pthread_join(threads[i], NULL);
  }
  return 0;
}
