// Control flow whose counts are known. The argument chooses which.
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <string_view>

#define KEPT extern "C" __attribute__((noinline, used))

static volatile unsigned sink;
static std::jmp_buf landing;
static sigjmp_buf signal_landing;
static std::array<ucontext_t, 2> contexts;

KEPT void leaf() { sink = sink + 1; }
KEPT void after() { sink = sink + 2; }
KEPT void hands_on() {
  sink = sink + 3;
  leaf();
}

KEPT void loops(int outer, int inner) {
#pragma GCC unroll 1
  for (int i = 0; i < outer; ++i) {  // the outer loop
#pragma GCC unroll 1
    for (int j = 0; j < inner; ++j) leaf();  // the inner loop
  }
  sink = 0;
}

KEPT void guesses(int rounds) {
  unsigned state = 1;
  for (int i = 0; i < rounds; ++i) {
    state = state * 1664525 + 1013904223;
    if (state >> 31 != 0) leaf();  // at random
    if ((i & 3) == 0) after();     // in a pattern
  }
  sink = 0;
}

KEPT void dives(int depth, bool throws) {
  if (depth == 0 && throws) throw 1;
  if (depth == 0) std::longjmp(landing, 1);
  dives(depth - 1, throws);
  sink = sink + 1;
}

// The outermost of its calls is the one that is jumped to.
KEPT void jumper(int depth) {
  if (depth == 0) {
    dives(3, false);
  } else if (depth < 2 || setjmp(landing) == 0) {
    jumper(depth - 1);
  }
  after();
  sink = 0;
}

KEPT void catcher() {
  try {
    dives(3, true);
  } catch (int) {
    sink = 0;
  }
  after();
  sink = 0;
}

KEPT void handler(int signal) {
  leaf();
  if (signal != SIGUSR1) siglongjmp(signal_landing, 1);
}

KEPT void crashes() {
  leaf();
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}

KEPT void signaller() {
  static std::array<char, 1 << 16> room;
  const stack_t other{room.data(), 0, room.size()};
  sigaltstack(&other, nullptr);
  struct sigaction action {};
  action.sa_handler = handler;
  sigaction(SIGUSR1, &action, nullptr);
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  raise(SIGUSR1);
  after();
  if (sigsetjmp(signal_landing, 1) == 0) crashes();
  after();
  sink = 0;
}

KEPT void raises_again(int signal) {
  static int left = 4;
  leaf();
  if (--left > 0) raise(signal);
  sink = 0;
}

KEPT void coroutine() {
  for (;;) swapcontext(&contexts[1], contexts.data());
}

KEPT void switches() {
  static std::array<char, 1 << 16> room;
  getcontext(&contexts[1]);
  contexts[1].uc_stack = {room.data(), 0, room.size()};
  makecontext(&contexts[1], coroutine, 0);
  for (int i = 0; i < 3; ++i) swapcontext(contexts.data(), &contexts[1]);
}

KEPT void* worker(void* /*unused*/) {
  loops(10, 10);
  return nullptr;
}

KEPT void family() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, worker, nullptr);
  pthread_join(thread, nullptr);
  if (fork() == 0) {
    after();
    _exit(0);
  }
  wait(nullptr);
  sink = 0;
}

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::string_view what = argc > 1 ? argv[1] : "";
  if (what == "loops") loops(argc * 15, argc * 50);
  if (what == "guesses") guesses(argc * 5000);
  if (what == "longjmp") jumper(argc);
  if (what == "throw") catcher();
  if (what == "signal") signaller();
  if (what == "again" && signal(SIGUSR1, raises_again) != SIG_ERR) raise(SIGUSR1);
  if (what == "switch") switches();
  if (what == "crash") crashes();
  if (what == "family") family();
  hands_on();
  sink = 0;
  return 0;
}
