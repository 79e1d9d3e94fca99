#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <vector>

#include "cli/command_line.h"

namespace {

constexpr size_t kStackBytes = size_t{8} << 20;

void run(int argc, char** argv, int* status) {
  *status = footfall::cli::run_tool(footfall::cli::footfall_tool(), {argv + 1, argv + argc});
}

// A small `ulimit -s` is meant for the program, which must inherit it, but libdw needs more stack
// than it may allow. footfall therefore leaves the limit alone and brings stacks of its own.
void run_on_own_stacks(int argc, char** argv, int* status) {
  pthread_attr_t threads;
  ::pthread_attr_init(&threads);
  ::pthread_attr_setstacksize(&threads, kStackBytes);
  ::pthread_setattr_default_np(&threads);
  ::pthread_attr_destroy(&threads);

  std::vector<char> stack(kStackBytes);
  ucontext_t caller;
  ucontext_t work;
  ::getcontext(&work);
  work.uc_stack.ss_sp = stack.data();
  work.uc_stack.ss_size = stack.size();
  work.uc_link = &caller;
  ::makecontext(&work, reinterpret_cast<void (*)()>(run), 3, argc, argv, status);
  ::swapcontext(&caller, &work);
}

}  // namespace

int main(int argc, char** argv) {
  // A report frees millions of small blocks. glibc's fast bins would put off joining them until
  // they had left the processor's caches.
  ::mallopt(M_MXFAST, 0);
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  int status = 1;
  (stack.rlim_cur < kStackBytes ? run_on_own_stacks : run)(argc, argv, &status);
  return status;
}
