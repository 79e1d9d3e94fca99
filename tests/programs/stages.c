// Works in stages that its input names, one letter each, and says when each is done. So a test can
// put a signal or a time between two stages. With an argument, those are the letters.
#include <asm/prctl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { kWords = 1 << 22, kNodes = 100000, kSwept = 1000 };

struct node {
  struct node* next;
  long payload[7];
};

static volatile uint64_t* table;
static volatile uint64_t* mapped;
static struct node* ring;
static volatile long sink;

APART static void* checked(size_t bytes) {
  void* block = malloc(bytes);
  if (block == NULL) abort();
  return block;
}

APART static void allocate(void) {
  table = checked(kWords * sizeof *table);
  for (uint64_t i = 0; i < kWords; ++i) table[i] = (i * 1664525 + 1013904223) % kWords;
  mapped = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long i = 0; i < kNodes; ++i) {
    struct node* fresh = checked(sizeof *fresh);
    fresh->next = ring;
    ring = fresh;
  }
}

APART static void sweep(void) {
  for (long i = 0; i < kSwept; ++i) table[i * 512] = table[i * 512];
  for (long i = 0; i < kSwept; ++i) mapped[i] = i;
  for (const struct node* node = ring; node != NULL; node = node->next) ++sink;
}

APART static void chase(void) {
  static uint64_t at;
  for (long i = 0; i < 20000; ++i) at = table[at];
}

// The absent pages lie beyond more resident ones than a stop has time to look at.
APART static void use_large_mapping(void) {
  enum { kPage = 4096, kResident = 320 << 10, kLater = 3000 };
  static volatile char* pages;
  if (pages != NULL) {
    for (long page = kResident; page < kResident + kLater; ++page) pages[page * kPage] = 1;
    return;
  }
  const size_t bytes = (size_t)(kResident + kLater) * kPage;
  char* const start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) abort();
  madvise(start, bytes, MADV_NOHUGEPAGE);
  pages = start;
  // Reading maps the kernel's page of zeros, which takes no memory.
  for (long page = 0; page < kResident; ++page) (void)pages[page * kPage];
}

// It answers whether its own code is running natively.
APART static void say_way(void) {
  unsigned long code[2] = {0, 0};
  FILE* const call = fopen("/proc/thread-self/syscall", "r");
  if (fscanf(call, "%*s %*s %*s %*s %*s %*s %*s %lx %lx", &code[0], &code[1]) != 2) abort();
  fclose(call);
  fputs(labs((long)code[1] - (long)read) < (1 << 22) ? "native " : "translated ", stdout);
}

APART static void work(int letter) {
  if (letter == 'a') allocate();
  if (letter == 's') sweep();
  if (letter == 'l') use_large_mapping();
  if (letter == 'w') say_way();
  if (letter == 'g') syscall(SYS_arch_prctl, ARCH_SET_GS, 4096);
  if (letter == 'u') prctl(PR_SET_DUMPABLE, 0);
  if (letter == 'z') usleep(100000);
  for (const clock_t start = clock(); letter == 'c' && clock() - start < CLOCKS_PER_SEC;) chase();
  if (letter == 'f') {
    if (fork() == 0) {
      sweep();
      free(checked(100));
      _exit(0);
    }
    wait(NULL);
  }
  printf("%c\n", letter);
  fflush(stdout);
}

int main(int count, char** words) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  for (const char* letter = count > 1 ? words[1] : ""; *letter != 0; ++letter) work(*letter);
  for (int letter = 0; count == 1 && (letter = getchar()) != EOF;) work(letter);
  return 3;
}
