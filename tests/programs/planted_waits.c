// Waits in several ways, each from a function of its own, and prints how long each took by the
// program's own clock. With an argument, two threads instead wake each other that many times.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PLANTED __attribute__((noinline)) static void

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2];
static int back[2];
static long rounds;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

PLANTED send_byte(const int* channel) {
  if (write(channel[1], "x", 1) != 1) abort();
}

PLANTED receive_byte(const int* channel) {
  char byte = 0;
  if (read(channel[0], &byte, 1) != 1) abort();
}

PLANTED nap(void) { usleep(20000); }

// This frame is found by its frame pointer, which /proc does not tell.
PLANTED poll_in_large_frame(void) {
  struct pollfd nothing[100] = {{0}};
  poll(nothing, __builtin_frame_address(0) == NULL ? 1 : 0, 30);
}

PLANTED await_reply(void) {
  send_byte(there);
  receive_byte(back);
}

PLANTED take_lock(void) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
}

// An optimising compiler makes this a tail call, which leaves no frame on the stack.
PLANTED dawdle(void) { usleep(40000); }

PLANTED hold_lock(void) {
  pthread_mutex_lock(&lock);
  send_byte(back);
  dawdle();
  pthread_mutex_unlock(&lock);
}

PLANTED reply(void) {
  usleep(25000);
  send_byte(back);
}

static void* serve(void* unused) {
  pthread_setname_np(pthread_self(), "server");
  for (long i = 0; i < rounds; i++) {
    receive_byte(there);
    send_byte(back);
  }
  for (int i = 0; rounds == 0 && i < 3; i++) {
    receive_byte(there);
    reply();
    receive_byte(there);
    hold_lock();
  }
  return unused;
}

#define TIME_WAIT(function)                       \
  do {                                            \
    const long start = now();                     \
    function();                                   \
    printf("%s %ld\n", #function, now() - start); \
  } while (0)

int main(int argc, char** argv) {
  rounds = argc > 1 ? atol(argv[1]) : 0;
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  pthread_t server;
  pthread_create(&server, NULL, serve, NULL);
  for (long i = 0; i < rounds; i++) await_reply();
  for (int i = 0; rounds == 0 && i < 3; i++) {
    TIME_WAIT(nap);
    TIME_WAIT(poll_in_large_frame);
    TIME_WAIT(await_reply);
    send_byte(there);
    receive_byte(back);
    TIME_WAIT(take_lock);
  }
  return pthread_join(server, NULL);
}
