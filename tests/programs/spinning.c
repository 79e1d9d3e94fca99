// Waits that spin, and loops with a `pause` that do work. Each wait lasts until the waiting thread
// has used a set amount of CPU time, so a loaded machine does not shorten it.
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { kWork = 20000 };

static struct {
  volatile int lock;
  volatile long beside;
} __attribute__((aligned(64))) guarded;
static volatile long counters[8] __attribute__((aligned(64)));
static volatile int has_begun __attribute__((aligned(64)));
static volatile int flag __attribute__((aligned(64)));
static volatile long numbers[kWork];
static pthread_spinlock_t spin_lock;

APART static void* on_flag(void* unused) {
  has_begun = 1;
  while (!flag) __builtin_ia32_pause();  // polls the flag
  return unused;
}

APART static void* on_exchange(void* unused) {
  has_begun = 1;
  while (__atomic_exchange_n(&guarded.lock, 1, __ATOMIC_ACQUIRE)) __builtin_ia32_pause();
  return unused;
}

APART static void* on_test_and_exchange(void* unused) {
  has_begun = 1;
  while (__atomic_exchange_n(&guarded.lock, 1, __ATOMIC_ACQUIRE)) {
    while (guarded.lock) __builtin_ia32_pause();
  }
  return unused;
}

APART static void* on_spin_lock(void* unused) {
  has_begun = 1;
  pthread_spin_lock(&spin_lock);
  return unused;
}

static long cpu_microseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Meanwhile this thread writes the bytes beside the lock, which only the spinning contends for.
static void keep_waiting(void* (*waiter)(void*)) {
  pthread_t thread;
  clockid_t clock;
  guarded.lock = 1;
  pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&spin_lock);
  pthread_create(&thread, NULL, waiter, NULL);
  pthread_getcpuclockid(thread, &clock);
  while (!has_begun) usleep(1000);
  for (int i = 0; i < kWork; i++) guarded.beside++;
  for (long start = cpu_microseconds(clock); cpu_microseconds(clock) < start + 10000;) usleep(1000);
  flag = 1;
  __atomic_store_n(&guarded.lock, 0, __ATOMIC_RELEASE);
  pthread_spin_unlock(&spin_lock);
  pthread_join(thread, NULL);
  has_begun = flag = guarded.lock = 0;
}

APART static void* count(void* counter) {
  for (int i = 0; i < kWork; i++) {
    __atomic_fetch_add((long*)counter, 1, __ATOMIC_RELAXED);
    __builtin_ia32_pause();
  }
  return NULL;
}

static void share_falsely(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, count, (void*)&counters[i]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

APART static void work_with_pauses(void) {
  unsigned long sum = 0;
  for (int i = 0; i < kWork; i++) {
    sum += numbers[i];
    __builtin_ia32_pause();
  }
  for (int i = 0; i < kWork; i++) {
    counters[0]++;
    __builtin_ia32_pause();
  }
  for (int i = 0; i < kWork; i++) {
    sum = sum * 6364136223846793005UL + 1;
    __builtin_ia32_pause();
  }
  for (int i = 0; i < kWork; i++) {
    while (__atomic_exchange_n(&guarded.lock, 1, __ATOMIC_ACQUIRE)) __builtin_ia32_pause();
    __atomic_store_n(&guarded.lock, 0, __ATOMIC_SEQ_CST);
    __builtin_ia32_pause();
  }
  numbers[0] = (long)sum;
}

// Like Go's procyield, this loop has no accesses.
APART static void delay(void) {
  for (int i = 0; i < kWork; i++) __builtin_ia32_pause();
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "flag") == 0) keep_waiting(on_flag);
    if (strcmp(argv[i], "exchange") == 0) keep_waiting(on_exchange);
    if (strcmp(argv[i], "test-and-exchange") == 0) keep_waiting(on_test_and_exchange);
    if (strcmp(argv[i], "spin-lock") == 0) keep_waiting(on_spin_lock);
    if (strcmp(argv[i], "false-sharing") == 0) share_falsely();
    if (strcmp(argv[i], "work") == 0) work_with_pauses();
    if (strcmp(argv[i], "delay") == 0) delay();
#ifdef _OPENMP
    if (strcmp(argv[i], "openmp") == 0) {
#pragma omp parallel num_threads(2)
      for (int round = 0; round < 20; round++) {
#pragma omp master
        usleep(2000);
#pragma omp barrier
      }
    }
#endif
  }
}
