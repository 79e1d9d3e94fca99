// Blocks whose sizes are constants, so that only their use tells a header from an array.
#include <stdlib.h>

#define APART __attribute__((noinline))

enum { kItems = 1000 };

struct pair {
  long first;
  long second;
};

static void* volatile last;

APART void fill_numbers(void* after_header) {
  for (long i = 0; i < 2L * kItems; ++i) ((volatile double*)after_header)[i] = (double)i;
}

APART void fill_firsts(void* pairs, long from, long end) {
  for (long i = from; i < end; ++i) ((volatile struct pair*)pairs)[i].first = i;
}

APART void fill_header(volatile struct pair* header) {
  header->second = kItems;
  last = (void*)header;
}

int main(void) {
  struct pair* numbers = malloc(sizeof(struct pair) + sizeof(double) * 2 * kItems);
  fill_header(numbers);
  fill_numbers(numbers + 1);
  struct pair* alike = malloc(sizeof(struct pair) * (1 + kItems));
  fill_header(alike);
  fill_firsts(alike + 1, 0, kItems);
  struct pair* array = malloc(sizeof(struct pair) * kItems);
  fill_firsts(array, 0, kItems);
  struct pair* from_one = malloc(sizeof(struct pair) * kItems);
  fill_firsts(from_one, 1, kItems);
  void* all[] = {numbers, alike, array, from_one};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) {
    last = all[i];
    free(all[i]);
  }
  return 0;
}
