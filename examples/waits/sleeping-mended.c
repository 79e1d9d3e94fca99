// The main thread waits for the loader itself.
#include <stdatomic.h>
#include <stdio.h>

#include "work.h"

static atomic_ulong loaded;

static void* load(void* unused) {
  loaded = compute(20000000);
  return unused;
}

int main(void) {
  pthread_t loader;
  pthread_create(&loader, NULL, load, NULL);
  pthread_join(loader, NULL);
  printf("%lu\n", loaded);
  return 0;
}
