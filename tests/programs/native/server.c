// A process to attach to. Its threads compute, allocate, fork, take signals and wait in system
// calls, and each checks its own results. It answers each line of its input with the rounds that
// every thread has done, and ends with its input.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__))

enum { kTableWords = 1 << 18, kStreamBytes = 200000 };

static uint64_t* table;
static int stream[2];
static atomic_long ticks;
static atomic_bool is_ending;

static void fail(int line) {
  fprintf(stderr, "the check at line %d has failed, with errno %d\n", line, errno);
  _exit(1);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void tick(int signal) { ticks += signal == SIGALRM; }

APART static double sum_table(void) {
  double sum = 0;
  for (uint64_t i = 0, at = 1; i < 20000; ++i, at = table[at]) sum += (double)at / 3;
  return sum;
}

static void compute(void) {
  static double expected;
  const double sum = sum_table();
  CHECK(expected == 0 || sum == expected);
  expected = sum;
  usleep(500);
}

static void allocate(void) {
  enum { kBlocks = 300 };
  unsigned char* blocks[kBlocks];
  for (size_t i = 0; i < kBlocks; ++i) {
    const size_t bytes = i % 100 == 0 ? 300000 : 16 + i;
    blocks[i] = i % 2 != 0 ? malloc(bytes) : calloc(1, bytes);
    CHECK(blocks[i] != NULL && (i % 2 != 0 || blocks[i][bytes - 1] == 0));
    memset(blocks[i], (int)i, 16);
  }
  for (size_t i = 0; i < kBlocks; ++i) {
    unsigned char* const grown = realloc(blocks[i], 400 + i);
    CHECK(grown != NULL && grown[15] == (unsigned char)i);
    free(grown);
  }
  usleep(500);
}

static void* return_argument(void* argument) { return argument; }

static void make_children(void) {
  pthread_t thread;
  void* result = NULL;
  CHECK(pthread_create(&thread, NULL, return_argument, stream) == 0);
  CHECK(pthread_join(thread, &result) == 0 && result == stream);
  pid_t child = fork();
  if (child == 0) _exit(sum_table() > 0 ? 7 : 0);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 7 << 8);
  char* const words[] = {"false", NULL};
  CHECK(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0);
  CHECK(waitpid(child, &status, 0) == child && status == 1 << 8);
  usleep(5000);
}

// No signal is for this thread, so no wait may end early.
static void wait_in_calls(void) {
  const int set = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event event;
  const double start = seconds();
  CHECK(epoll_wait(set, &event, 1, 30) == 0);
  CHECK(nanosleep(&(struct timespec){0, 10000000}, NULL) == 0);
  CHECK(poll(NULL, 0, 10) == 0);
  CHECK(seconds() - start >= 0.05);
  close(set);
}

static void send_bytes(void) {
  static unsigned char bytes[kStreamBytes];
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = i % 250;
  CHECK(write(stream[1], bytes, kStreamBytes) == kStreamBytes);
  const struct iovec parts[] = {{bytes, 70000}, {bytes + 70000, kStreamBytes - 70000}};
  CHECK(writev(stream[1], parts, 2) == kStreamBytes);
}

static void receive_bytes(void) {
  static size_t received;
  unsigned char bytes[20000];
  const ssize_t count = read(stream[0], bytes, sizeof bytes);
  CHECK(count > 0);
  for (ssize_t i = 0; i < count; ++i) CHECK(bytes[i] == received++ % 250);
  usleep(3000);
}

struct worker {
  void (*work)(void);
  int takes_signals;
  atomic_long rounds;
};

static struct worker workers[] = {{compute, 1, 0},       {allocate, 1, 0},   {make_children, 0, 0},
                                  {wait_in_calls, 0, 0}, {send_bytes, 0, 0}, {receive_bytes, 0, 0}};
enum { kWorkers = sizeof workers / sizeof *workers };

APART static void* serve(void* argument) {
  struct worker* const worker = argument;
  sigset_t mask;
  sigemptyset(&mask);
  if (!worker->takes_signals) sigfillset(&mask);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  for (sigset_t now; !is_ending; ++worker->rounds) {
    worker->work();
    pthread_sigmask(SIG_SETMASK, NULL, &now);
    CHECK(sigismember(&now, SIGTRAP) == !worker->takes_signals);
    CHECK(sigismember(&now, SIGUSR2) == !worker->takes_signals);
  }
  return NULL;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  table = malloc(kTableWords * sizeof *table);
  for (uint64_t i = 0; i < kTableWords; ++i) table[i] = (i * 40501 + 7) % kTableWords;
  CHECK(pipe(stream) == 0);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
  sigaction(SIGALRM, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
  pthread_t threads[kWorkers];
  for (size_t i = 0; i < kWorkers; ++i) pthread_create(&threads[i], NULL, serve, &workers[i]);

  for (char line[8]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
    for (size_t i = 0; i < kWorkers; ++i) printf("%ld ", (long)workers[i].rounds);
    printf("%ld\n", (long)ticks);
  }
  CHECK(!ferror(stdin));
  is_ending = 1;
  for (size_t i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  puts("done");
  return 0;
}
