// Adds one large mapping to another for each line of its input. A gap keeps the two apart.
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { kBytes = 16 << 20 };

__attribute__((noinline)) static void add(long* sums, const long* terms) {
  for (size_t i = 0; i < kBytes / sizeof *sums; i += 8) sums[i] += terms[i];
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  char* const all =
      mmap(NULL, 3L * kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(all + kBytes, kBytes);
  for (char line[8]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
    add((long*)all, (const long*)(all + 2L * kBytes));
    puts("added");
  }
  return 0;
}
