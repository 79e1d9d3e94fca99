// Touches a known number of new pages in each kind of memory, for samples of page faults.
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kPage = 4096 };

_Alignas(kPage) char zeroed[30 * kPage];
_Alignas(kPage) char filled[5 * kPage] = {1};

__attribute__((noinline)) static void touch(volatile char* start, size_t pages) {
  for (size_t i = 0; i < pages; ++i) start[i * kPage] = 2;
}

static char* mapped(size_t pages, int sharing) {
  return mmap(NULL, pages * kPage, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

int main(void) {
  touch(zeroed, 20);
  touch(filled, 5);
  touch(mapped(70, MAP_PRIVATE), 70);
  touch(mapped(90, MAP_PRIVATE), 90);
  touch(mapped(11, MAP_SHARED), 11);
  for (int i = 0; i < 2; ++i) touch((char*)sbrk((intptr_t)21 * kPage) + kPage, 20);
  if (fork() == 0) {
    touch(zeroed + (size_t)20 * kPage, 10);
    _exit(EXIT_SUCCESS);
  }
  return wait(NULL) < 0;
}
