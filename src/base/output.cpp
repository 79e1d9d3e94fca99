#include "base/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"

namespace footfall {

namespace fs = std::filesystem;

namespace {

// /dev/stdout may lead to a regular file, which the shell has open and must not be replaced.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         fs::is_other(path, ignored);
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : result;
}

}  // namespace

void check_writable(const std::string& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw Error("cannot write " + path + ": it is a folder");
  const bool refused = fs::exists(path, ignored) && ::access(path.c_str(), W_OK) != 0;
  if (refused || ::access(resolved(path).parent_path().c_str(), W_OK | X_OK) != 0) {
    throw_errno("cannot write " + path);
  }
}

bool same_file(const std::string& a, const std::string& b) {
  if (is_stream(a) || is_stream(b)) return false;
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) || resolved(a) == resolved(b);
}

Descriptor create_file(const std::string& path) {
  const int start = is_stream(path) ? O_APPEND : O_TRUNC;
  Descriptor file(path == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                              : ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | start, 0666));
  if (!file) throw_errno("cannot write " + path);
  return file;
}

void replace_file(const std::string& path, std::string_view content) {
  if (is_stream(path)) {
    return write_all(create_file(path).get(), content, path == "-" ? "standard output" : path);
  }
  const fs::path target = resolved(path);
  const fs::path temporary =
      target.parent_path() / (".footfall-" + std::to_string(::getpid()) + ".tmp");
  ::unlink(temporary.c_str());
  Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw_errno("cannot write " + path);
  try {
    struct stat old {};
    if (::stat(target.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & ACCESSPERMS);
    write_all(file.get(), content, path);
    if (::close(file.release()) != 0 || ::rename(temporary.c_str(), target.c_str()) != 0) {
      throw_errno("cannot write " + path);
    }
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace footfall
