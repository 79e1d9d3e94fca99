// The main thread sleeps for long enough that the loader has surely finished.
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static atomic_ulong loaded;

static void* load(void* unused) {
  loaded = compute(20000000);
  return unused;
}

int main(void) {
  pthread_t loader;
  pthread_create(&loader, NULL, load, NULL);
  usleep(400000);
  pthread_join(loader, NULL);
  printf("%lu\n", loaded);
  return 0;
}
