// Asks for huge pages, so that a few entries of the TLB cover all the blocks.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { kHugePage = 2 << 20, kBlocks = 1 << 13, kBlockWords = 520 };

int main(int argc, char** argv) {
  const long steps = 2000000L * (argc > 1 ? atoi(argv[1]) : 2);
  const size_t bytes = (sizeof(long[kBlocks][kBlockWords]) / kHugePage + 1) * kHugePage;
  long(*blocks)[kBlockWords] = aligned_alloc(kHugePage, bytes);
  madvise(blocks, bytes, MADV_HUGEPAGE);
  for (long i = 0; i < kBlocks; i++) blocks[i][0] = (i * 1664525 + 1013904223) % kBlocks;
  long block = 0;
  for (long step = 0; step < steps; step++) block = blocks[block][0];
  printf("%ld\n", block);
  free(blocks);
  return 0;
}
