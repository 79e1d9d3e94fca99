// Two threads use neighbouring words of one cache line, under the locks that the argument names.
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

enum { kRounds = 100, kSteps = 1000 };

static _Alignas(64) volatile long words[8];
static _Alignas(64) pthread_mutex_t common[8] = {PTHREAD_MUTEX_INITIALIZER};
static _Alignas(64) pthread_mutex_t own[2][8] = {{PTHREAD_MUTEX_INITIALIZER},
                                                 {PTHREAD_MUTEX_INITIALIZER}};
static _Alignas(64) pthread_rwlock_t table[8] = {PTHREAD_RWLOCK_INITIALIZER};
static _Alignas(64) long attempts[8];
static _Alignas(64) const char* how;

static int is(const char* name) { return strcmp(how, name) == 0; }

static void use_word(long me, int writes) {
  for (long i = 0; i < kSteps; ++i) {
    const long value = words[me];
    if (writes) words[me] = value + i;
  }
}

// It lets go of the first lock once it has the second.
static void hand_over(pthread_mutex_t* first, pthread_mutex_t* second, long me) {
  pthread_mutex_lock(first);
  pthread_mutex_lock(second);
  pthread_mutex_unlock(first);
  use_word(me, 1);
  pthread_mutex_unlock(second);
}

static void take_a_turn(long me, int round) {
  if (is("handed-to-common")) hand_over(own[me], common, me);
  if (is("handed-to-own")) hand_over(common, own[me], me);
  if (is("writer-and-reader") || is("both-shared")) {
    (is("both-shared") || me == 1 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(table);
    use_word(me, is("both-shared") || me == 0);
    pthread_rwlock_unlock(table);
  }
  if (is("tried") || is("recursive")) {
    while (pthread_mutex_trylock(common) != 0) sched_yield();
    if (is("recursive") && pthread_mutex_trylock(common) == 0) pthread_mutex_unlock(common);
    use_word(me, 1);
    pthread_mutex_unlock(common);
  }
  if (is("failed") || is("timed-out")) {
    const struct timespec past = {0, 0};
    if (round == 0 && is("failed") && pthread_mutex_trylock(common) == 0) return;
    if (round == 0 && is("timed-out") && pthread_mutex_timedlock(common, &past) == 0) return;
    __atomic_fetch_add(attempts, 1, __ATOMIC_RELAXED);
    use_word(me, 1);
  }
}

static void* work(void* argument) {
  for (int round = 0; round < kRounds; ++round) take_a_turn(argument != NULL, round);
  return NULL;
}

int main(int count, char** arguments) {
  how = arguments[count - 1];
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (is("recursive")) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(common, &attributes);
  if (is("failed") || is("timed-out")) pthread_mutex_lock(common);
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, work, NULL);
  pthread_create(&threads[1], NULL, work, threads);
  return pthread_join(threads[0], NULL) + pthread_join(threads[1], NULL);
}
