// Each thread prepares the items that it processes.
#include <stdatomic.h>
#include <stdio.h>

#include "work.h"

enum { kItems = 200 };

static atomic_int items = kItems;
static atomic_ulong total;

static void* process_items(void* unused) {
  while (atomic_fetch_sub(&items, 1) > 0) {
    total += compute(1000000);
    total += compute(700000);
  }
  return unused;
}

int main(void) {
  run_threads(2, process_items);
  printf("%lu\n", total);
  return 0;
}
