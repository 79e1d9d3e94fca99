// Maps, advises and touches pages in the way that the argument names.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kPage = 4096, kHugePage = 2 << 20, kRounds = 50, kPages = 64 };

static char* map(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) static void touch(volatile char* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kPage) start[at] = 1;  // touches each page
}

static void* do_little(void* argument) { return argument; }

int main(int count, char** arguments) {
  const char* const how = arguments[1];
  const size_t bytes = (size_t)kPages * kPage;
  char* pages = map(bytes);
  if (strcmp(how, "huge") == 0 || strcmp(how, "not-huge") == 0) {
    char* const room = map((size_t)9 * kHugePage);
    char* const start = room + (kHugePage - (uintptr_t)room % kHugePage);
    if (madvise(start, (size_t)8 * kHugePage, how[0] == 'h' ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) != 0)
      return 1;
    touch(start, (size_t)8 * kHugePage);
    if (count == 2) return 0;
    munmap(start, kPage);
    touch(start + kPage, kHugePage - kPage);
    return 0;
  }
  for (long left = count > 2 ? strtol(arguments[2], NULL, 10) : 0; left > 0; --left) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_little, NULL) != 0 || pthread_join(thread, NULL) != 0)
      return 1;
  }
  for (int round = 0; round < kRounds; ++round) {
    touch(pages, bytes);
    if (strcmp(how, "discard") == 0) madvise(pages, bytes, MADV_DONTNEED);
    if (strcmp(how, "move") == 0)
      pages = mremap(pages, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, map(bytes + kPage));
    if (strcmp(how, "unmap") != 0) continue;
    munmap(pages, bytes);
    if (mmap(pages, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != pages)
      return 1;
  }
  return 0;
}
