// Code that is generated, rewritten, moved and replaced.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>

#include "zoo.h"

// This writes `mov $value, %eax; ret`.
static void write_function(char* code, int value) {
  code[0] = (char)0xb8;
  memcpy(code + 1, &value, 4);
  code[5] = (char)0xc3;
}

__attribute__((noinline)) static int call(void* code, int argument) {
  __asm__ volatile("" ::: "memory");
  return ((int (*)(int))code)(argument);
}

BEHAVIOUR(rewritten_in_place) {
  char* code = map_pages(1, kReadWrite | PROT_EXEC);
  for (int i = 0; i < 200; i++) {
    write_function(code, i);
    CHECK(call(code, 0) == i && call(code, 0) == i);
  }
}

BEHAVIOUR(rewritten_behind_a_direct_jump) {
  char* code = map_pages(2, kReadWrite | PROT_EXEC);
  const unsigned char jump_to_next_page[] = {0xe9, 0xfb, 0x0f, 0, 0};
  memcpy(code, jump_to_next_page, sizeof jump_to_next_page);
  CHECK(mprotect(code, kPage, kReadRun) == 0);
  for (int i = 0; i < 50; i++) {
    write_function(code + kPage, i);
    CHECK(call(code, 0) == i && call(code, 0) == i);
  }
}

// The code is `mov %edi, 1(%rip); mov $0, %eax; ret`, whose store changes the next operand.
BEHAVIOUR(rewritten_by_the_instruction_before) {
  const unsigned char bytes[] = {0x89, 0x3d, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3};
  char* code = memcpy(map_pages(1, kReadWrite | PROT_EXEC), bytes, sizeof bytes);
  for (int i = 0; i < 200; i++) CHECK(call(code, i) == i);
}

// The JVM does this when it starts. The code sets the flag, makes a call, and clears the flag.
BEHAVIOUR(with_alignment_checks) {
  const unsigned char bytes[] = {0x9c, 0x48, 0x0f, 0xba, 0x2c, 0x24, 18,   0x9d, 0xe8, 9,    0,
                                 0,    0,    0x9c, 0x48, 0x0f, 0xba, 0x34, 0x24, 18,   0x9d, 0xc3};
  for (int offset = 0; offset < 8; offset++) {
    char* code = memcpy(map_pages(1, kReadWrite | PROT_EXEC) + offset, bytes, sizeof bytes);
    write_function(code + sizeof bytes, offset);
    CHECK(call(code, 0) == offset);
  }
}

BEHAVIOUR(listed_in_a_perf_map) {
  char* code = map_pages(1, kReadWrite | PROT_EXEC);
  write_function(code, 1);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* list = fopen(path, "w");
  CHECK(list != NULL && fprintf(list, "%lx 6 made_up_method\n", (uintptr_t)code) > 0 &&
        fclose(list) == 0);
  for (int i = 0; i < 7; i++) CHECK(call(code, 0) == 1);
}

BEHAVIOUR(patched_through_proc) {
  char* code = map_pages(1, kReadWrite);
  write_function(code, 1);
  CHECK(mprotect(code, kPage, kReadRun) == 0 && call(code, 0) == 1);
  const int memory = open("/proc/self/mem", O_RDWR);
  if (pwrite(memory, "\2", 1, (off_t)(uintptr_t)code + 1) != 1)
    skip("the kernel does not allow this");
  CHECK(call(code, 0) == 2);
}

BEHAVIOUR(protection_toggled) {
  char* code = map_pages(1, kReadWrite);
  for (int i = 0; i < 200; i++) {
    write_function(code, i);
    CHECK(mprotect(code, kPage, kReadRun) == 0 && call(code, 0) == i);
    CHECK(mprotect(code, kPage, kReadWrite) == 0);
  }
}

BEHAVIOUR(mapped_twice) {
  const int file = memfd_create("code", 0);
  CHECK(ftruncate(file, kPage) == 0);
  char* written = mmap(NULL, kPage, kReadWrite, MAP_SHARED, file, 0);
  char* run = mmap(NULL, kPage, kReadRun, MAP_SHARED, file, 0);
  CHECK(written != MAP_FAILED && run != MAP_FAILED);
  for (int i = 0; i < 200; i++) {
    write_function(written, i);
    // A change through another address is only sure to show after a serialising instruction.
    __asm__ volatile("xor %%eax, %%eax; cpuid" ::: "rax", "rbx", "rcx", "rdx", "memory");
    CHECK(call(run, 0) == i);
  }
}

static char* new_function(int value) {
  char* code = map_pages(1, kReadWrite);
  write_function(code, value);
  CHECK(mprotect(code, kPage, kReadRun) == 0 && call(code, 0) == value);
  return code;
}

BEHAVIOUR(moved_over_other_code) {
  char* place = new_function(0);
  for (int i = 1; i < 50; i++) {
    CHECK(mremap(new_function(i), kPage, kPage, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
    CHECK(call(place, 0) == i);
  }
}

// The further arguments are libraries whose answers are 1 and 2.
BEHAVIOUR(libraries_at_one_address) {
  void* first = NULL;
  int reused = 0;
  for (int i = 0; i < 6; i++) {
    void* library = dlopen(arguments[2 + i % 2], RTLD_NOW);
    CHECK(library != NULL);
    void* answer = dlsym(library, "answer");
    CHECK(answer != NULL && call(answer, 0) == 1 + i % 2);
    reused |= answer == first;
    first = answer;
    CHECK(dlclose(library) == 0);
  }
  CHECK(reused);
}
