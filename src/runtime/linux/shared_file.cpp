#include "runtime/linux/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdlib>

#include "runtime/text.h"

namespace footfall::runtime {

bool SharedFile::find(const char* variable) {
  const char* value = ::secure_getenv(variable);
  return value != nullptr &&
         std::sscanf(value, "%" SCNu64 ":%" SCNu64 ":%" SCNu64, &fd_, &inode_, &pid_) == 3;
}

void* SharedFile::map_from(long fd, uint64_t offset, uint64_t bytes) const {
  struct stat status {};
  if (::fstat(static_cast<int>(fd), &status) != 0 || status.st_ino != inode_ ||
      !S_ISREG(status.st_mode))
    return nullptr;
  if (bytes == 0) bytes = status.st_size - offset;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(fd),
                        static_cast<off_t>(offset));
  return memory != MAP_FAILED ? memory : nullptr;
}

void* SharedFile::map(uint64_t offset, uint64_t bytes) const {
  if (void* memory = map_from(static_cast<long>(fd_), offset, bytes)) return memory;
  FixedText<64> path;
  path.print("/proc/%" PRIu64 "/fd/%" PRIu64, pid_, fd_);
  // Whatever a later process with that id has there is not opened.
  if (struct stat status{}; ::stat(path.c_str(), &status) != 0 || status.st_ino != inode_)
    return nullptr;
  // A thread could be cancelled in libc's open() and close().
  const long reopened = ::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDWR | O_CLOEXEC);
  void* memory = map_from(reopened, offset, bytes);
  if (reopened >= 0) ::syscall(SYS_close, reopened);
  return memory;
}

}  // namespace footfall::runtime
