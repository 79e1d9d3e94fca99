// Threads, processes and what they inherit.
#define _GNU_SOURCE
#include <dirent.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "zoo.h"

static atomic_int turn;

// Neither thread makes a system call while it waits for the other.
static void* take_turns(void* second) {
  for (int i = second != NULL; i < 40; i += 2) {
    while (turn != i) __builtin_ia32_pause();
    turn++;
  }
  return NULL;
}

BEHAVIOUR(threads_spin_for_each_other) {
  const pthread_t other = start(take_turns, &turn);
  take_turns(NULL);
  join(other);
  CHECK(turn == 40);
}

static pthread_barrier_t barrier;

static void* meet(void* result) {
  turn++;
  pthread_barrier_wait(&barrier);
  return result;
}

BEHAVIOUR(two_thousand_threads) {
  enum { kThreads = 2000 };
  static pthread_t threads[kThreads];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  pthread_barrier_init(&barrier, NULL, kThreads + 1);
  for (int i = 0; i < kThreads; i++) {
    if (pthread_create(&threads[i], &small, meet, pointer_to(i)) != 0) skip("threads are limited");
  }
  pthread_barrier_wait(&barrier);
  CHECK(turn == kThreads);
  for (int i = 0; i < kThreads; i++) CHECK(join(threads[i]) == pointer_to(i));
}

static void clean_up(void* text) { puts(text); }

static void* await_cancellation(void* spins) {
  pthread_cleanup_push(clean_up, "cleaned up");
  if (spins) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  for (turn = 1; turn;) spins ? __builtin_ia32_pause() : (void)pause();
  pthread_cleanup_pop(0);
  return NULL;
}

BEHAVIOUR(cancellation) {
  for (int spins = 0; spins < 2; spins++) {
    turn = 0;
    const pthread_t thread = start(await_cancellation, spins ? &turn : NULL);
    while (!turn) usleep(1000);
    CHECK(pthread_cancel(thread) == 0 && join(thread) == pointer_to(UINTPTR_MAX));
  }
}

BEHAVIOUR(own_name) {
  CHECK(getpid() == gettid());
  puts(arguments[0]);
}

static void* replace_the_process(void* unused) {
  execl("/proc/self/exe", "from a thread", "own_name", NULL);
  return unused;
}

BEHAVIOUR(exec_from_a_second_thread) {
  join(start(replace_the_process, NULL));
  fail(__FILE__, __LINE__, "exec");
}

BEHAVIOUR(fork_copies_memory) {
  for (int i = 0; i < 10; i++) {
    const pid_t child = fork();
    if (child == 0) _exit(atomic_fetch_add(&turn, i) + i);
    CHECK(exit_status_of(child) == i && turn == 0);
  }
}

BEHAVIOUR(vfork_shares_memory) {
  const pid_t child = vfork();
  if (child == 0) {
    turn = 7;  // NOLINT(clang-analyzer-unix.Vfork)
    _exit(3);
  }
  CHECK(turn == 7 && exit_status_of(child) == 3);
}

BEHAVIOUR(spawning) {
  pid_t child;
  char* words[] = {"spawned", "own_name", NULL};
  CHECK(posix_spawn(&child, "./no such file", NULL, NULL, words, environ) == ENOENT);
  CHECK(posix_spawn(&child, arguments[0], NULL, NULL, words, environ) == 0);
  CHECK(exit_status_of(child) == 0);
}

BEHAVIOUR(a_shell_command) {
  const int status = system("echo from a shell | cat; exit 9");
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 9);
}

BEHAVIOUR(what_is_inherited) {
  DIR* folder = opendir("/proc/self/fd");
  CHECK(folder != NULL);
  for (const struct dirent* entry; (entry = readdir(folder)) != NULL;) puts(entry->d_name);
  closedir(folder);
  for (int i = 0; i < RLIMIT_NLIMITS; i++) {
    struct rlimit limit;
    CHECK(getrlimit(i, &limit) == 0);
    printf("limit %d: %lu %lu\n", i, limit.rlim_cur, limit.rlim_max);
  }
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  for (int i = 1; i < 32; i++) {
    struct sigaction action;
    sigaction(i, NULL, &action);
    printf("signal %d: %d %d\n", i, sigismember(&mask, i), action.sa_handler != SIG_DFL);
  }
  for (char** variable = environ; *variable != NULL; variable++) puts(*variable);
  CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static ucontext_t contexts[2];

static void count_up(void) {
  for (int i = 0;; i++) {
    turn = i;
    swapcontext(&contexts[1], &contexts[0]);
  }
}

BEHAVIOUR(coroutines) {
  getcontext(&contexts[1]);
  contexts[1].uc_stack = (stack_t){.ss_sp = map_pages(16, kReadWrite), .ss_size = 16UL * kPage};
  makecontext(&contexts[1], count_up, 0);
  for (int i = 0; i < 1000; i++) CHECK(swapcontext(&contexts[0], &contexts[1]) == 0 && turn == i);
}
