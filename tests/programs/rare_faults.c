// Touches 20,000 fresh pages, and computes for a tenth of a millisecond after each.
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
  char* const pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) abort();
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  uint64_t value = argc;
  for (size_t at = 0; at < bytes; at += kPageBytes) {
    touch(pages + at);
    value = compute(value);
  }
  return value == (uintptr_t)argv;
}
