// Two threads or processes use neighbouring words of one cache line, in the way that the argument
// names.
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSteps = 100000, kPhases = 20 };

static _Alignas(64) volatile long words[8];
static _Alignas(64) pthread_mutex_t locks[2][8] = {{PTHREAD_MUTEX_INITIALIZER},
                                                   {PTHREAD_MUTEX_INITIALIZER}};
static _Alignas(64) pthread_barrier_t barrier;
static _Alignas(64) const char* how;

static int is(const char* name) { return strcmp(how, name) == 0; }

static void add_up(volatile long* word, long steps) {
  for (long i = 0; i < steps; ++i) *word += i;  // writes its word
}

static void add_under(pthread_mutex_t* lock, volatile long* word) {
  for (long i = 0; i < kSteps; ++i) {
    pthread_mutex_lock(lock);
    *word += i;
    pthread_mutex_unlock(lock);
  }
}

// With `in_turns`, only one of the two works between two barriers.
static void add_in_phases(pthread_barrier_t* meeting, volatile long* all, long me, int in_turns) {
  for (long phase = 0; phase < kPhases; ++phase) {
    if (!in_turns || phase % 2 == me) add_up(&all[me], kSteps / kPhases);
    pthread_barrier_wait(meeting);
  }
}

static void* work(void* argument) {
  const long me = argument != NULL;
  if (is("writers") || (me == 0 && (is("reader") || is("true-reader")))) {
    add_up(&words[me], kSteps);
  } else if (is("reader") || is("true-reader")) {
    const volatile long* word = &words[is("reader")];
    for (long i = 0; i < kSteps; ++i) (void)*word;  // reads its word
  } else if (is("one-lock") || is("two-locks")) {
    add_under(locks[is("two-locks") ? me : 0], &words[me]);
  } else {
    add_in_phases(&barrier, words, me, is("turns"));
  }
  return NULL;
}

// The child lives until its parent has come here too, however the two are scheduled.
static void end_together(const int* pipe_ends, long me) {
  close(pipe_ends[1]);
  if (me == 0) wait(NULL);
  for (char none = 0; read(pipe_ends[0], &none, 1) > 0;) continue;
}

static void use_processes(void) {
  struct Shared {
    volatile long words[8];
    pthread_barrier_t barrier;
  }* shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
                   (is("private-processes") ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->barrier, &attributes, 2);
  if (is("waiting-processes")) add_up(&shared->words[0], 20L * kSteps);
  int pipe_ends[2];
  if (pipe(pipe_ends) != 0) return;
  const long me = fork() == 0;
  const int waits_first = me == 0 && (is("serial-processes") || is("waiting-processes"));
  if (waits_first) end_together(pipe_ends, me);
  if (is("processes-in-turns")) {
    add_in_phases(&shared->barrier, shared->words, me, 1);
  } else {
    add_up(&shared->words[me], 20L * kSteps);
  }
  if (!waits_first) end_together(pipe_ends, me);
}

// Each of two processes maps the file by itself. The second only reads, unless it is /dev/zero.
static void use_file(const char* path, int both_write) {
  int pipe_ends[2];
  if (pipe(pipe_ends) != 0) return;
  const long me = fork() == 0;
  const int writes = me == 0 || both_write;
  volatile long* all = mmap(NULL, sizeof words, writes ? PROT_READ | PROT_WRITE : PROT_READ,
                            MAP_SHARED, open(path, O_RDWR), 0);
  for (int half = 0; half < 2; ++half) {
    usleep(200000);
    if (writes) add_up(&all[me], kSteps);
    for (long i = 0; !writes && i < kSteps; ++i) (void)all[me];
  }
  end_together(pipe_ends, me);
}

#ifdef _OPENMP
#include <omp.h>

static void use_openmp(void) {
  for (int phase = 0; is("openmp-regions") && phase < kPhases; ++phase) {
#pragma omp parallel num_threads(2)
    if (phase % 2 == omp_get_thread_num()) add_up(&words[phase % 2], kSteps / kPhases);
  }
  if (is("openmp-regions")) return;
#pragma omp parallel num_threads(2)
  for (int phase = 0; phase < kPhases; ++phase) {
    const int me = omp_get_thread_num();
    if (is("openmp-critical")) {
#pragma omp critical
      add_up(&words[me], kSteps / kPhases);
    } else if (is("openmp") || phase % 2 == me) {
      add_up(&words[me], kSteps / kPhases);
    }
#pragma omp barrier
  }
}
#endif

int main(int count, char** arguments) {
  how = arguments[count - 1];
  if (how[0] == '/') {
    use_file(how, is("/dev/zero"));
    return 0;
  }
  if (strstr(how, "processes") != NULL) {
    use_processes();
    return 0;
  }
#ifdef _OPENMP
  use_openmp();
  return 0;
#endif
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_t other;
  pthread_create(&other, NULL, work, &other);
  work(NULL);
  return pthread_join(other, NULL);
}
