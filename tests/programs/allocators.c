// Uses the entry points that one allocator has beside malloc's.
#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#define ALLOCATE(bytes) mallocx(bytes, MALLOCX_ALIGN(64))
#define GROW(block, bytes) rallocx(block, bytes, 0)
#define RELEASE(block) dallocx(block, 0)
#elif defined(MIMALLOC)
#include <mimalloc.h>
#define ALLOCATE(bytes) mi_heap_calloc_aligned(mi_heap_get_default(), (bytes) / 8, 8, 64)
#define GROW(block, bytes) mi_heap_realloc(mi_heap_get_default(), block, bytes)
#define RELEASE(block) mi_free(block)
#else
#include <gperftools/tcmalloc.h>
#define ALLOCATE(bytes) tc_memalign(64, bytes)
#define GROW(block, bytes) tc_realloc(block, bytes)
#define RELEASE(block) tc_free(block)
#endif

int main(void) {
  volatile long* first = ALLOCATE(8000);
  for (int i = 0; i < 1000; ++i) first[i] = i;
  volatile int* grown = GROW((void*)first, 80000);
  for (int i = 0; i < 20000; ++i) grown[i] = i;
  RELEASE((void*)grown);
  return 0;
}
