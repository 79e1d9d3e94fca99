// Touches 20,000 fresh pages, and computes for a tenth of a millisecond after each. With an
// argument, they lie at the end of a mapping of 3 GiB.
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { kPages = 20000, kPageBytes = 4096, kSteps = 120000 };

__attribute__((noinline)) static void touch(volatile char* page) { *page = 1; }

__attribute__((noinline)) static uint64_t compute(uint64_t value) {
  for (int i = 0; i < kSteps; ++i) value = value * value + 1;
  return value;
}

int main(int argc, char** argv) {
  const size_t bytes = (size_t)kPages * kPageBytes;
  const size_t mapped = argc > 1 ? (size_t)3 << 30 : bytes;
  char* const start = mmap(NULL, mapped, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) abort();
  madvise(start, mapped, MADV_NOHUGEPAGE);
  char* const pages = start + mapped - bytes;
  uint64_t value = argc;
  for (size_t at = 0; at < bytes; at += kPageBytes) {
    touch(pages + at);
    value = compute(value);
  }
  return value == (uintptr_t)argv;
}
