#pragma once

#include <sys/stat.h>
#include <sys/xattr.h>

#include <optional>
#include <string>

namespace footfall::native {

// Under ptrace the kernel would run a privileged program without its privileges. This gives the
// loss for such a file, which the program calls `name`.
inline std::optional<std::string> loss_if_privileged(const std::string& path,
                                                     const std::string& name) {
  struct stat status {};
  const bool is_privileged = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                             ((status.st_mode & S_ISUID) != 0 ||
                              (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) ||
                              ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
  if (!is_privileged) return std::nullopt;
  return name + " ran unrecorded: it is set-uid, set-gid or has capabilities";
}

}  // namespace footfall::native
