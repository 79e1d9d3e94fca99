// Ways into and out of a function, and code inlined from system headers.
#include <ucontext.h>

#include <csetjmp>
#include <numeric>
#include <vector>

#include "sweep.h"

namespace app {

std::jmp_buf way_out;

[[gnu::noinline]] void tail_calls() { sweep(10); }

[[gnu::noinline]] void recurses(int depth) {
  if (depth > 0) recurses(depth - 1);
  sweep(20);
  __asm__ volatile("");
}

[[gnu::noinline]] void throws() {
  sweep(30);
  throw 1;
}

[[gnu::noinline]] void jumps() {
  sweep(40);
  std::longjmp(way_out, 1);
}

#ifndef __clang__
[[gnu::target_clones("avx2", "default")]]
#endif
[[gnu::noinline]] void
cloned() {
  sweep(50);
}

ucontext_t main_context;
ucontext_t coroutine_context;
char coroutine_stack[1 << 16];

[[gnu::noinline]] void yields() {
  swapcontext(&coroutine_context, &main_context);
  __asm__ volatile("");
}

void run_coroutine() {
  getcontext(&coroutine_context);
  coroutine_context.uc_stack = {coroutine_stack, 0, sizeof coroutine_stack};
  makecontext(
      &coroutine_context,
      [] {
        yields();
        __asm__ volatile("");
      },
      0);
  swapcontext(&main_context, &coroutine_context);
}

inline void bump(volatile long& value) {
  value = value + 1;  // the inlined line
}

template <class T>
struct Table {
  std::vector<T> values = std::vector<T>(5000);

  [[gnu::noinline]] T total() {
    for (T& value : values) bump(value);
    return std::accumulate(values.begin(), values.end(), T{});  // the user's line
  }
};

}  // namespace app

int main() {
  app::cloned();
  app::run_coroutine();
  app::tail_calls();
  sweep(1000);
  app::recurses(2);
  sweep(1000);
  try {
    app::throws();
  } catch (int) {
    sweep(1000);
  }
  if (setjmp(app::way_out) == 0) app::jumps();
  sweep(1000);
  return app::Table<long>().total() == 5000 ? 0 : 1;
}
