#include "base/recording_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/output.h"

namespace footfall {

namespace {

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

// The lock belongs to the open file, so it ends with its writer, however that ends.
struct flock lock_on_whole_file() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

[[noreturn]] void refuse_second_writer(const std::string& path) {
  throw Error(path +
              " is being written by another footfall; give this output another name (in that of "
              "a recording, %p stands for the process id)");
}

// A symbolic link stays, and the file that it leads to is replaced.
std::string link_target(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_symlink(path, error) && std::filesystem::exists(path, error)
             ? std::filesystem::canonical(path, error).string()
             : path;
}

struct stat status_of(const Descriptor& file, const std::string& path) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) throw_errno("cannot write " + path);
  return status;
}

}  // namespace

std::string older_name(const std::string& path) { return link_target(path) + ".old"; }

void refuse_if_being_written(const std::string& path) {
  if (is_stream(path)) return;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = lock_on_whole_file();
  if (file && ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
    refuse_second_writer(path);
}

Descriptor lock_for_recording(const std::string& path) {
  while (true) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, kOwnerOnly));
    if (!file) throw_errno("cannot write " + path);
    // Any other error comes from a file system that has no locks. There a second writer moves the
    // first one's file to the older name, and both stay whole.
    struct flock lock = lock_on_whole_file();
    if (::fcntl(file.get(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES))
      refuse_second_writer(path);
    // Another writer may have renamed the file before the lock was taken.
    const struct stat opened = status_of(file, path);
    struct stat named {};
    if (::stat(path.c_str(), &named) == 0 && named.st_ino == opened.st_ino) return file;
  }
}

Descriptor create_recording(const std::string& path) {
  if (is_stream(path)) return open_stream(path);
  while (true) {
    Descriptor file = lock_for_recording(path);
    if (status_of(file, path).st_size == 0) {
      // An empty file may have been there before. Some file systems have no modes to change.
      ::fchmod(file.get(), kOwnerOnly);
      return file;
    }
    const std::string older = older_name(path);
    refuse_if_being_written(older);
    if (std::rename(link_target(path).c_str(), older.c_str()) != 0)
      throw_errno(fmt::format("cannot keep {} as {}", path, older));
  }
}

}  // namespace footfall
