#include "runtime/linux/lanes.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>

namespace footfall::runtime {

int64_t clock_lead() {
  const long fd =
      ::syscall(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  std::array<char, 128> text{};
  ::syscall(SYS_read, fd, text.data(), text.size() - 1);
  ::syscall(SYS_close, fd);
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  std::sscanf(text.data(), "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds);
  return seconds * 1'000'000'000 + nanoseconds;
}

}  // namespace footfall::runtime
