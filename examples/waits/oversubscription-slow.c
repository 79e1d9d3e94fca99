// The program starts eight busy threads for each core that it may use.
#define _GNU_SOURCE
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "work.h"

static atomic_int items;
static atomic_ulong total;

static void* process_items(void* unused) {
  while (atomic_fetch_sub(&items, 1) > 0) total += compute(1000000);
  return unused;
}

int main(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  items = 150 * CPU_COUNT(&cores);
  run_threads(8 * CPU_COUNT(&cores), process_items);
  printf("%lu\n", total);
  return 0;
}
