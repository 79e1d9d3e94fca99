// How signals are delivered, blocked and ignored, and what they do to system calls.
#define _GNU_SOURCE
#include <sys/epoll.h>

#include "zoo.h"

static volatile sig_atomic_t heard;
static int ends[2];

HANDLER(hear) { heard++; }

static sigset_t block(int how, int number) {
  sigset_t set, old;
  sigemptyset(&set);
  sigaddset(&set, number);
  CHECK(sigprocmask(how, &set, &old) == 0);
  return old;
}

HANDLER(feed) { CHECK(write(ends[1], "x", 1) == 1); }

static void* interrupt_the_reader(void* unused) {
  wait_until_asleep(getpid());
  for (; !heard; usleep(2000)) syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
  return unused;
}

HANDLER(nothing) {}

static long interrupted_read(void) {
  CHECK(pipe(ends) == 0);
  const pthread_t thread = start(interrupt_the_reader, NULL);
  char byte;
  const long result = read(ends[0], &byte, 1) < 0 ? -errno : 1;
  heard = 1;
  join(thread);
  return result;
}

BEHAVIOUR(a_read_is_restarted) {
  handle(SIGUSR1, feed, SA_RESTART);
  CHECK(interrupted_read() == 1);
}

BEHAVIOUR(a_read_is_interrupted) {
  handle(SIGUSR1, nothing, 0);
  CHECK(interrupted_read() == -EINTR);
}

HANDLER(nest) {
  const int depth = ++heard;
  printf("in %d with %d\n", depth, number);
  if (depth < 6) raise(depth % 2 ? SIGUSR2 : SIGUSR1);
  CHECK(heard == 6);
  printf("out %d\n", depth);
}

BEHAVIOUR(nested) {
  handle(SIGUSR1, nest, SA_NODEFER);
  handle(SIGUSR2, nest, SA_NODEFER);
  raise(SIGUSR1);
}

BEHAVIOUR(suspended) {
  handle(SIGUSR1, hear, 0);
  const sigset_t old = block(SIG_BLOCK, SIGUSR1);
  raise(SIGUSR1);
  CHECK(heard == 0);
  CHECK(sigsuspend(&old) == -1 && errno == EINTR && heard == 1);
  const sigset_t now = block(SIG_BLOCK, SIGUSR2);
  CHECK(sigismember(&now, SIGUSR1));
}

// This runs library code that has not run before, and makes enough accesses to fill a buffer.
static void run_new_code(void) {
  static volatile char bytes[kPage];
  for (int i = 0; i < 1000000; i++) bytes[i % kPage]++;
  printf("%e\n", strtod("1.25e-7", NULL));
}

static struct sigaction action_of(int number) {
  struct sigaction action;
  CHECK(sigaction(number, NULL, &action) == 0);
  return action;
}

BEHAVIOUR(a_trap_handler_survives_being_blocked) {
  handle(SIGTRAP, hear, 0);
  handle(SIGSEGV, hear, 0);
  sigset_t all, old, now;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &old);
  run_new_code();
  CHECK(action_of(SIGTRAP).sa_sigaction == hear && action_of(SIGSEGV).sa_sigaction == hear);
  sigprocmask(SIG_SETMASK, &old, &now);
  for (int i = 1; i < 32; i++) CHECK(sigismember(&now, i) == (i != SIGKILL && i != SIGSTOP));
  CHECK(heard == 0);
  __asm__ volatile("int3" ::: "memory");
  CHECK(heard == 1);
}

BEHAVIOUR(a_blocked_trap_stays_pending) {
  handle(SIGTRAP, hear, 0);
  block(SIG_BLOCK, SIGTRAP);
  raise(SIGTRAP);
  run_new_code();
  sigset_t pending;
  CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGTRAP) && heard == 0);
  block(SIG_UNBLOCK, SIGTRAP);
  CHECK(heard == 1);
}

BEHAVIOUR(a_blocked_trap_stays_pending_for_long) {
  handle(SIGTRAP, hear, 0);
  for (int round = 0; round < 600; ++round) {
    block(SIG_BLOCK, SIGTRAP);
    CHECK((round % 2 ? raise(SIGTRAP) : kill(getpid(), SIGTRAP)) == 0);
    for (volatile long i = 0; i < (round < 10 ? 1000000 : 5000); ++i) continue;
    sigset_t pending;
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGTRAP) && heard == round);
    block(SIG_UNBLOCK, SIGTRAP);
    CHECK(heard == round + 1);
  }
}

enum { kSentTraps = 3000 };
static volatile sig_atomic_t sent;

HANDLER(hear_own_process) {
  CHECK(info->si_pid == getpid());
  heard++;
}

// Each is sent once the last has been heard, so natively none can merge with another.
static void* send_traps(void* receiver) {
  const pid_t tid = *(const pid_t*)receiver;
  while (sent < kSentTraps) {
    siginfo_t info = {.si_signo = SIGTRAP, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    const int round = sent++;
    CHECK((round % 3 == 0   ? syscall(SYS_tgkill, getpid(), tid, SIGTRAP)
           : round % 3 == 1 ? syscall(SYS_tkill, tid, SIGTRAP)
                            : syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, SIGTRAP, &info)) == 0);
    for (const time_t began = time(NULL); heard != sent; usleep(round % 50))
      CHECK(time(NULL) < began + 20);
  }
  return NULL;
}

// The receiver is often at one of the recorder's traps, for a watched call or for room in its ring.
static void hear_traps_from_another_thread(void) {
  handle(SIGTRAP, hear_own_process, 0);
  pid_t own = gettid();
  const pthread_t thread = start(send_traps, &own);
  while (heard < kSentTraps) {
    if (heard % 100 < 90) action_of(SIGUSR1);
  }
  join(thread);
  CHECK(action_of(SIGTRAP).sa_sigaction == hear_own_process);
}

BEHAVIOUR(traps_from_another_thread_are_heard) { hear_traps_from_another_thread(); }

BEHAVIOUR(traps_are_heard_in_a_pid_namespace) {
  if (syscall(SYS_unshare, CLONE_NEWUSER | CLONE_NEWPID) != 0)
    skip("this user cannot make a PID namespace");
  const pid_t child = fork();
  if (child == 0) {
    hear_traps_from_another_thread();
    _exit(0);
  }
  CHECK(exit_status_of(child) == 0);
}

BEHAVIOUR(blocked_traps_from_another_thread_are_taken_once) {
  block(SIG_BLOCK, SIGTRAP);
  pid_t own = gettid();
  const pthread_t thread = start(send_traps, &own);
  sigset_t trap;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  const struct timespec none = {0};
  while (heard < kSentTraps) {
    action_of(SIGUSR1);
    if (sigtimedwait(&trap, NULL, &none) != SIGTRAP) continue;
    CHECK(heard + 1 == sent);
    heard++;
  }
  join(thread);
}

HANDLER(hear_atomically) { __atomic_add_fetch(&heard, 1, __ATOMIC_RELAXED); }

static void* hit_breakpoints(void* unused) {
  for (int i = 0; i < 500; i++) __asm__ volatile("int3" ::: "memory");
  return unused;
}

// A thread has SIGTRAP blocked while it is in the handler.
BEHAVIOUR(several_threads_handle_traps_at_once) {
  handle(SIGTRAP, hear_atomically, 0);
  const pthread_t threads[] = {start(hit_breakpoints, NULL), start(hit_breakpoints, NULL)};
  hit_breakpoints(NULL);
  for (int i = 0; i < 2; i++) join(threads[i]);
  CHECK(heard == 1500);
}

static void* wait_until_heard(void* unused) {
  while (!heard) usleep(1000);
  return unused;
}

BEHAVIOUR(a_threaded_program_reads_back_the_kernels_trap_action) {
  const pthread_t thread = start(wait_until_heard, NULL);
  enum { kUnsupportedFlag = 0x400 };
  struct sigaction action = {.sa_sigaction = hear, .sa_flags = SA_SIGINFO | kUnsupportedFlag};
  sigfillset(&action.sa_mask);
  CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
  action = action_of(SIGTRAP);
  CHECK(!sigismember(&action.sa_mask, SIGKILL) && sigismember(&action.sa_mask, SIGUSR1));
  printf("%#x\n", (unsigned)action.sa_flags);
  raise(SIGTRAP);
  join(thread);
}

static pid_t senders[3];

static void* send_traps_onwards(void* place) {
  pid_t* const own = place;
  __atomic_store_n(own, gettid(), __ATOMIC_RELAXED);
  const pid_t* const next = &senders[(own - senders + 1) % 3];
  for (;;) {
    const pid_t tid = __atomic_load_n(next, __ATOMIC_RELAXED);
    if (tid != 0) syscall(SYS_tgkill, getpid(), tid, SIGTRAP);
  }
  return NULL;
}

static void* exit_after_some_traps(void* count) {
  while (heard < *(const int*)count) usleep(50);
  _exit(7);
}

BEHAVIOUR(a_process_ends_while_its_threads_send_traps) {
  handle(SIGTRAP, hear, 0);
  for (int count = 20; count < 35; count++) {
    const pid_t child = fork();
    if (child == 0) {
      start(send_traps_onwards, &senders[1]);
      start(send_traps_onwards, &senders[2]);
      start(exit_after_some_traps, &count);
      send_traps_onwards(&senders[0]);
    }
    CHECK(exit_status_of(child) == 7);
  }
}

BEHAVIOUR(a_trap_stays_ignored) {
  signal(SIGTRAP, SIG_IGN);
  run_new_code();
  raise(SIGTRAP);
  CHECK(action_of(SIGTRAP).sa_handler == SIG_IGN);
}

// The kernel drops an ignored signal at once, unless the process is traced.
BEHAVIOUR(an_ignored_child_does_not_interrupt) {
  CHECK(pipe(ends) == 0);
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0);
  const pid_t parent = getpid();
  const pid_t first = fork();
  if (first == 0) {
    wait_until_asleep(parent);
    _exit(0);
  }
  const pid_t second = fork();
  if (second == 0) {
    usleep(200000);
    _exit(write(ends[1], "x", 1) != 1);
  }
  CHECK(epoll_wait(poller, &event, 1, -1) == 1);
  CHECK(exit_status_of(first) == 0 && exit_status_of(second) == 0);
}

HANDLER(take_value) {
  CHECK(info->si_code == SI_QUEUE && info->si_pid == getpid());
  CHECK(info->si_value.sival_int == heard && number == SIGRTMIN + heard / 50);
  heard++;
}

BEHAVIOUR(real_time_signals_keep_their_order) {
  struct sigaction action = {.sa_sigaction = take_value, .sa_flags = SA_SIGINFO};
  sigfillset(&action.sa_mask);
  sigset_t old;
  sigprocmask(SIG_SETMASK, &action.sa_mask, &old);
  for (int kind = 1; kind >= 0; kind--) {
    sigaction(SIGRTMIN + kind, &action, NULL);
    for (int i = 0; i < 50; i++) {
      CHECK(sigqueue(getpid(), SIGRTMIN + kind, (union sigval){.sival_int = kind * 50 + i}) == 0);
    }
  }
  sigprocmask(SIG_SETMASK, &old, NULL);
  CHECK(heard == 100);
}

BEHAVIOUR(stopped_and_continued) {
  volatile long* shared = mmap(NULL, kPage, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = fork();
  if (child == 0) {
    for (; !shared[1]; usleep(100)) shared[0]++;
    _exit(5);
  }
  for (int i = 0; i < 5; i++) {
    int status;
    kill(child, SIGSTOP);
    CHECK(waitpid(child, &status, WUNTRACED) == child && WSTOPSIG(status) == SIGSTOP);
    const long reached = shared[0];
    usleep(10000);
    CHECK(shared[0] == reached);
    kill(child, SIGCONT);
    CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    while (shared[0] == reached) usleep(100);
  }
  shared[1] = 1;
  CHECK(exit_status_of(child) == 5);
}
