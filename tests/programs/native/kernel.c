// Services of the kernel that a recorder could disturb, or be disturbed by.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <time.h>

#include "zoo.h"

#define ALLOW(number) \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static volatile char cells[kPage];

__attribute__((noinline)) static int filtered_work(void* unused) {
  for (int i = 0; i < 500000; i++) cells[i % kPage] = 1;
  return unused != NULL;
}

BEHAVIOUR(a_strict_filter) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                ALLOW(SYS_write),
                                ALLOW(SYS_clone),
                                ALLOW(SYS_futex),
                                ALLOW(SYS_exit),
                                ALLOW(SYS_exit_group),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  char* stack = map_pages(16, kReadWrite) + 16L * kPage;
  puts("before the filter");
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) skip("seccomp is refused");
  printf("%e\n", strtod("1.25e-7", NULL));
  static volatile pid_t running = 1;
  const int flags =
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_CHILD_CLEARTID;
  CHECK(clone(filtered_work, stack, flags, NULL, NULL, NULL, &running) > 0);
  while (running) syscall(SYS_futex, &running, FUTEX_WAIT, 1, NULL);
  CHECK(cells[0] == 1);
}

static int ends[2];

static void* feed(void* unused) {
  wait_until_asleep(getpid());
  // This signal is ignored, so it does not end the wait.
  CHECK(syscall(SYS_tgkill, getpid(), getpid(), SIGURG) == 0);
  usleep(20000);
  CHECK(write(ends[1], "k", 1) == 1);
  return unused;
}

// One thread waits in the ring for what another has yet to write.
BEHAVIOUR(a_ring_of_requests) {
  struct io_uring_params layout = {0};
  const int ring = (int)syscall(SYS_io_uring_setup, 4, &layout);
  if (ring < 0 || !(layout.features & IORING_FEAT_FAST_POLL)) skip("io_uring is refused or old");
  char* queues = mmap(NULL, kPage, kReadWrite, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* requests = mmap(NULL, kPage, kReadWrite, MAP_SHARED, ring, IORING_OFF_SQES);
  CHECK(queues != MAP_FAILED && requests != MAP_FAILED && pipe(ends) == 0);
  static volatile char byte;
  *requests = (struct io_uring_sqe){
      .opcode = IORING_OP_READ, .fd = ends[0], .addr = (uintptr_t)&byte, .len = 1};
  atomic_store((atomic_uint*)(queues + layout.sq_off.tail), 1);
  const pthread_t writer = start(feed, NULL);
  CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
  CHECK(atomic_load((atomic_uint*)(queues + layout.cq_off.tail)) == 1);
  CHECK(((struct io_uring_cqe*)(queues + layout.cq_off.cqes))->res == 1 && byte == 'k');
  join(writer);
}

BEHAVIOUR(the_clock) {
  long last = 0;
  for (int i = 0; i < 2000; i++) {
    struct timespec now;
    CHECK((i % 10 ? clock_gettime(CLOCK_MONOTONIC, &now)
                  : syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now)) == 0);
    CHECK(now.tv_sec * 1000000000 + now.tv_nsec >= last);
    last = now.tv_sec * 1000000000 + now.tv_nsec;
  }
}

BEHAVIOUR(the_break) {
  const long size = 256L << 20;
  char* base = sbrk(0);
  for (int i = 0; i < 2; i++) {
    CHECK(brk(base + size) == 0 && sbrk(0) == base + size);
    CHECK(((volatile char*)base)[size - 1]++ == 0);
    CHECK(brk(base) == 0);
  }
}

__attribute__((noinline)) static int descend(int depth) {
  volatile char frame[2000];
  frame[0] = 1;
  const int below = depth == 0 ? 0 : descend(depth - 1);
  return below + frame[0];
}

// This needs about 200 MB of stack.
BEHAVIOUR(deep_recursion) { CHECK(descend(100000) == 100001); }

// It runs the rest of its arguments where ptrace is refused.
BEHAVIOUR(without_ptrace) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  CHECK(execv(arguments[2], arguments + 2) == 0);
}

BEHAVIOUR(all_memory_locked) {
  usleep(50000);  // A recorder that is to let it run natively has done so by then.
  if (geteuid() != 0 || mlockall(MCL_CURRENT) != 0) skip("it needs root");
  struct rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 1 << 20);
}

BEHAVIOUR(uses_gs) {
  static long words[2] = {11, 22};
  CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, words) == 0);
  long word = 0;
  __asm__ volatile("mov %%gs:8, %0; movq $33, %%gs:0" : "=r"(word) : : "memory");
  long* base = NULL;
  CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0);
  CHECK(word == 22 && words[0] == 33 && base == words);
}

BEHAVIOUR(uses_ptrace) {
  static volatile long word;
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) _exit(77);
    word = 42;
    raise(SIGSTOP);
    _exit(4);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  if (!WIFSTOPPED(status)) skip("ptrace is refused");
  CHECK(ptrace(PTRACE_PEEKDATA, child, &word, NULL) == 42);
  CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0 && exit_status_of(child) == 4);
}

static atomic_int started, released;

static void* compute(void* unused) {
  started++;
  while (!released) {
    volatile long sum = 0;
    for (int i = 0; i < 1000; i++) sum += i;
    CHECK(sum == 499500);
  }
  return unused;
}

static void* await_byte(void* unused) {
  char byte = 0;
  started++;
  CHECK(read(ends[0], &byte, 1) == 1 && byte == 'k');
  return unused;
}

// Threads run and block until the input ends. New code, a thread and a child come after that.
BEHAVIOUR(outlives_the_recorder) {
  CHECK(pipe(ends) == 0);
  const pthread_t threads[] = {start(compute, NULL), start(compute, NULL), start(await_byte, NULL)};
  while (started < 3) usleep(1000);
  puts("ready");
  char byte;
  CHECK(read(0, &byte, 1) == 0);
  released = 1;
  CHECK(write(ends[1], "k", 1) == 1);
  for (int i = 0; i < 3; i++) join(threads[i]);
  join(start(compute, NULL));
  filtered_work(NULL);
  CHECK(system("echo child") == 0);
}
