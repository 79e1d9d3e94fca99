// Walks whose misses cost very different times. The arguments name those to run.
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kLines = 1 << 18, kSteps = 200000, kAhead = 24 };

typedef struct {
  uint64_t next;
  uint64_t rest[7];
} Line;

static _Alignas(64) volatile Line lines[kLines];
static volatile uint64_t result;

static uint64_t scattered(uint64_t i) { return (i * 0x9e3779b97f4a7c15 >> 40) % kLines; }

__attribute__((noinline)) static void chase(long steps) {
  uint64_t at = 0;
  while (steps-- > 0) at = lines[at].next;
}

__attribute__((noinline)) static void gather(void) {
  for (long i = 0; i < kSteps; ++i) (void)lines[scattered(i)].next;
}

__attribute__((noinline)) static void sweep(int rounds) {
  while (rounds-- > 0) {
    for (const volatile uint64_t* word = &lines[0].next; word != &lines[kLines].next; word += 2)
      (void)*word;
  }
}

// With a distance of 0, the prefetch comes too late to help.
__attribute__((noinline)) static void hash(long distance) {
  uint64_t sum = 0;
  for (long i = 0; i < kSteps; ++i) {
    __builtin_prefetch((const void*)&lines[scattered(i + distance)]);
    const uint64_t value = lines[scattered(i)].next;
    for (int k = 0; k < 12; ++k) sum = (sum ^ value) * 0x9e3779b97f4a7c15 + (sum >> 29);
  }
  result = sum;
}

__attribute__((noinline)) static void compute(void) {
  uint64_t product = result + 1;
  for (long i = 0; i < 100L * kSteps; ++i) product *= product + 2;
  result = product;
}

// Reads a file through mappings that it gives back at once.
static void map_in_windows(void) {
  enum { kBytes = 1 << 20 };
  const int file = open("zeros", O_RDONLY);
  for (int round = 0; round < 100; ++round) {
    unsigned char* window = mmap(NULL, kBytes, PROT_READ, MAP_PRIVATE, file, 0);
    for (int at = 0; at < kBytes; at += 4096) result = window[at];
    munmap(window, kBytes);
  }
}

int main(int count, char** arguments) {
  for (uint64_t i = 0; i < kLines; ++i) lines[i].next = (i * 1664525 + 1013904223) % kLines;
  for (char** name = arguments + 1; name != arguments + count; ++name) {
    if (strcmp(*name, "chase") == 0) chase(kSteps);
    if (strcmp(*name, "short-chase") == 0) chase(kSteps / 20);
    if (strcmp(*name, "gather") == 0) gather();
    if (strcmp(*name, "sweep") == 0) sweep(8);
    if (strcmp(*name, "early") == 0) hash(kAhead);
    if (strcmp(*name, "late") == 0) hash(0);
    if (strcmp(*name, "compute") == 0) compute();
    if (strcmp(*name, "read") == 0) result = read(STDIN_FILENO, (char[1]){0}, 1);
    if (strcmp(*name, "windows") == 0) map_in_windows();
    if (strcmp(*name, "sleep") == 0) usleep(400000);
  }
  return 0;
}
