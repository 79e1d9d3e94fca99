// Calls in hard places, with -finstrument-functions. It prints how many it has made of `leaf` and
// of `in_handler`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic long leaves;
static volatile long handled;
static sigjmp_buf way_out;

__attribute__((noinline)) static void leaf(void) { ++leaves; }
__attribute__((noinline)) static void in_handler(void) { handled = handled + 1; }

static void* call_leaves(void* count) {
  for (long i = 0; i < *(long*)count; ++i) leaf();
  return NULL;
}

static void on_alarm(int signal) {
  in_handler();
  if (signal == SIGPROF) siglongjmp(way_out, 1);
}

static void under_alarms(int timer, int number, long count) {
  const struct itimerval often = {{0, 100}, {0, 100}};
  signal(number, on_alarm);
  if (sigsetjmp(way_out, 1) == 0) setitimer(timer, &often, NULL);
  while (handled < count) leaf();
  signal(number, SIG_IGN);
}

static void in_threads(long count) {
  pthread_t threads[8];
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, call_leaves, &count);
    for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
  }
}

static void in_killed_children(long count) {
  for (long i = 0; i < count; ++i) {
    if (fork() == 0) {
      closefrom(3);
      leaf();
      raise(SIGKILL);
    }
    wait(NULL);
    ++leaves;
  }
}

static void in_libraries(char** paths) {
  for (; *paths != NULL; ++paths) {
    void* library = dlopen(*paths, RTLD_NOW);
    ((void (*)(void))dlsym(library, "entry"))();
    dlclose(library);
  }
}

static void* run_another(void* words) {
  execv(*(char**)words, words);
  return NULL;
}

// Two processes wake each other, while footfall stands still.
static void flood(long count) {
  int there[2];
  int back[2];
  char letter = 0;
  if (pipe(there) != 0 || pipe(back) != 0) return;
  if (fork() == 0) {
    close(there[1]);
    while (read(there[0], &letter, 1) == 1 && write(back[1], &letter, 1) == 1) continue;
    _exit(0);
  }
  usleep(100000);
  kill(getppid(), SIGSTOP);
  while (count-- > 0 && write(there[1], &letter, 1) == 1 && read(back[0], &letter, 1) == 1)
    continue;
  kill(getppid(), SIGCONT);
  usleep(100000);
  close(there[1]);
  wait(NULL);
}

int main(int count, char** words) {
  if (count < 3) return 2;
  long number = atol(words[2]);
  pthread_t thread;
  if (strcmp(words[1], "plain") == 0) call_leaves(&number);
  if (strcmp(words[1], "signals") == 0) under_alarms(ITIMER_REAL, SIGALRM, number);
  if (strcmp(words[1], "jumps") == 0) under_alarms(ITIMER_PROF, SIGPROF, number);
  if (strcmp(words[1], "threads") == 0) in_threads(number);
  if (strcmp(words[1], "children") == 0) in_killed_children(number);
  if (strcmp(words[1], "libraries") == 0) in_libraries(words + 2);
  if (strcmp(words[1], "flood") == 0) flood(number);
  if (strcmp(words[1], "exec") == 0 && pthread_create(&thread, NULL, run_another, words + 2) == 0)
    pause();
  printf("%ld %ld\n", leaves, handled);
  return 0;
}
