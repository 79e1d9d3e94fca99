// What the ends of other processes must not disturb.
#define _GNU_SOURCE
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "zoo.h"

// The child ends once this process sleeps, and so sends it SIGCHLD, which it ignores.
static pid_t fork_a_brief_child(void) {
  const pid_t child = fork();
  if (child != 0) return child;
  wait_until_asleep(getppid());
  _exit(0);
}

BEHAVIOUR(a_long_write_is_whole) {
  static char bytes[1 << 20];
  int ends[2];
  int gate[2];
  CHECK(pipe(ends) == 0 && pipe(gate) == 0);
  const pid_t reader = fork();
  if (reader == 0) {
    close(ends[1]);
    close(gate[1]);
    CHECK(read(gate[0], bytes, 1) == 0);
    usleep(100000);
    while (read(ends[0], bytes, sizeof bytes) > 0) continue;
    _exit(0);
  }
  const pid_t brief = fork_a_brief_child();
  close(gate[1]);
  CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
  close(ends[1]);
  CHECK(exit_status_of(brief) == 0 && exit_status_of(reader) == 0);
}

BEHAVIOUR(a_write_ends_when_its_reader_does) {
  static char bytes[1 << 20];
  int ends[2];
  CHECK(pipe(ends) == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR);
  const pid_t reader = fork_a_brief_child();
  close(ends[0]);
  CHECK(write(ends[1], bytes, sizeof bytes) < (ssize_t)sizeof bytes && exit_status_of(reader) == 0);
}

BEHAVIOUR(a_timed_wait_ends_among_ignored_signals) {
  const pid_t sender = fork();
  while (sender == 0 && kill(getppid(), SIGWINCH) == 0) usleep(10000);
  struct epoll_event event;
  CHECK(epoll_wait(epoll_create1(0), &event, 1, 300) == 0);
  CHECK(kill(sender, SIGTERM) == 0 && waitpid(sender, NULL, 0) == sender);
}

// Every orphan must run, or the pipe stays open.
BEHAVIOUR(killed_while_forking) {
  for (int round = 0; round < 25; round++) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t parent = fork();
    while (parent == 0) {
      if (fork() == 0) _exit(0);
    }
    close(ends[1]);
    usleep(3000 + 91 * round);
    CHECK(kill(parent, SIGTERM) == 0 && waitpid(parent, NULL, 0) == parent);
    struct pollfd end = {ends[0], POLLIN, 0};
    CHECK(poll(&end, 1, 60000) == 1 && close(ends[0]) == 0);
  }
}

static sem_t filled;
static sem_t emptied;
static char* volatile handed_over;

static void* free_each(void* unused) {
  for (int i = 0; i < 100; i++) {
    sem_wait(&filled);
    free(handed_over);
    handed_over = NULL;
    sem_post(&emptied);
  }
  return unused;
}

BEHAVIOUR(freed_by_another_thread) {
  CHECK(sem_init(&filled, 0, 0) == 0 && sem_init(&emptied, 0, 0) == 0);
  const pthread_t thread = start(free_each, NULL);
  for (int i = 0; i < 100; i++) {
    handed_over = malloc(4000);
    *(volatile char*)handed_over = 1;
    sem_post(&filled);
    sem_wait(&emptied);
  }
  join(thread);
}
