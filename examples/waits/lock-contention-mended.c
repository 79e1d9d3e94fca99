// Each thread works first, and takes the lock of the total only to add its result.
#include <stdatomic.h>
#include <stdio.h>

#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int items = 300;
static unsigned long total;

static void* add_items(void* unused) {
  while (atomic_fetch_sub(&items, 1) > 0) {
    const unsigned long result = compute(1000000);
    pthread_mutex_lock(&lock);
    total += result;
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

int main(void) {
  run_threads(2, add_items);
  printf("%lu\n", total);
  return 0;
}
