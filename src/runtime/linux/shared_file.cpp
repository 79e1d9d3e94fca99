#include "runtime/linux/shared_file.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/text.h"

namespace footfall::runtime {

namespace {

// 0 if it is unknown.
uint64_t parent_process_of(uint64_t pid) {
  FixedText<64> path;
  path.print("/proc/%" PRIu64 "/stat", pid);
  const long fd = ::syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  std::array<char, 128> line{};
  ::syscall(SYS_read, fd, line.data(), line.size() - 1);
  ::syscall(SYS_close, fd);
  // The line is "PID (NAME) STATE PARENT ...", and the name may hold any letter.
  const char* after_name = std::strrchr(line.data(), ')');
  uint64_t parent = 0;
  return after_name != nullptr && std::sscanf(after_name, ") %*c %" SCNu64, &parent) == 1 ? parent
                                                                                          : 0;
}

}  // namespace

bool SharedFile::find(const char* variable) {
  const char* value = ::secure_getenv(variable);
  return value != nullptr &&
         std::sscanf(value, "%" SCNu64 ":%" SCNu64 ":%" SCNu64, &fd_, &inode_, &pid_) == 3;
}

bool SharedFile::find_in_ancestors(const char* name) {
  constexpr int kMostAncestors = 64;
  if (::getauxval(AT_SECURE) != 0) return false;
  FixedText<64> wanted;
  wanted.print("/memfd:%s (deleted)", name);
  uint64_t pid = ::getppid();
  for (int i = 0; i < kMostAncestors && pid != 0; ++i, pid = parent_process_of(pid)) {
    FixedText<64> path;
    path.print("/proc/%" PRIu64 "/fd/%d", pid, kSharedFileFd);
    std::array<char, 64> target{};
    struct stat status {};
    if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0 ||
        wanted.view() != target.data() || ::stat(path.c_str(), &status) != 0 ||
        status.st_uid != ::geteuid())
      continue;
    fd_ = kSharedFileFd;
    inode_ = status.st_ino;
    pid_ = pid;
    return true;
  }
  return false;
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
