// footfall-supervisor. footfall starts it with their socket as its standard input.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "capture/native/supervisor/supervisor.h"

int main() {
  // The terminal's signals, and those for footfall's process group, are not for the supervisor.
  ::setsid();
  // Nor is `pkill footfall`, which would end every process that it holds.
  ::prctl(PR_SET_NAME, "ff-supervisor");
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  ::dup2(STDIN_FILENO, STDOUT_FILENO);  // so that a reader of the program's output sees its end
  ::closefrom(STDERR_FILENO + 1);
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
  try {
    footfall::native::Supervisor(footfall::Descriptor(STDIN_FILENO)).run();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "footfall: the supervisor failed: %s\n", error.what());
    return 1;
  }
}
