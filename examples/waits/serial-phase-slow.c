// One thread prepares all the items, and only then do two threads process them.
#include <stdatomic.h>
#include <stdio.h>

#include "work.h"

enum { kItems = 200 };

static atomic_int items = kItems;
static atomic_ulong total;

static void* process_items(void* unused) {
  while (atomic_fetch_sub(&items, 1) > 0) total += compute(700000);
  return unused;
}

int main(void) {
  for (int i = 0; i < kItems; i++) total += compute(1000000);
  run_threads(2, process_items);
  printf("%lu\n", total);
  return 0;
}
