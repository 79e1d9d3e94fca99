#include "capture/timeline/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <random>
#include <tuple>

#include "base/error.h"

namespace footfall {

namespace {

// Makes a detached mount, which is in no namespace and disappears when its descriptor is closed.
Descriptor mount_privately() {
  constexpr unsigned kCloseOnExec = 1;
  constexpr unsigned kCreate = 6;
  const Descriptor context(static_cast<int>(::syscall(SYS_fsopen, "tracefs", kCloseOnExec)));
  if (!context || ::syscall(SYS_fsconfig, context.get(), kCreate, nullptr, nullptr, 0) != 0)
    return {};
  return Descriptor(static_cast<int>(::syscall(SYS_fsmount, context.get(), kCloseOnExec, 0)));
}

Descriptor find_tracefs() {
  Descriptor root(::open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (root && (::faccessat(root.get(), "instances", F_OK, AT_EACCESS) == 0 || errno == EACCES))
    return root;
  if ((root = mount_privately())) return root;
  throw Error(errno == ENODEV
                  ? "the kernel was built without tracing"
                  : "tracefs is not mounted, and this user or container may not mount it");
}

// The instance stays busy until all the files of a killed process have been closed.
void remove_instance(int root, const std::string& folder) {
  constexpr int kMostTries = 200;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (::unlinkat(root, folder.c_str(), AT_REMOVEDIR) == 0 || errno != EBUSY) return;
    ::usleep(25'000);
  }
}

}  // namespace

TracefsInstance::TracefsInstance()
    : root_(find_tracefs()),
      folder_(fmt::format("instances/footfall-{}-{:08x}", ::getpid(), std::random_device()())) {
  if (::faccessat(root_.get(), "instances", W_OK, AT_EACCESS) != 0)
    throw Error(errno == EACCES ? "only root may use tracefs"
                                : describe_errno("cannot use tracefs", errno));
  start_cleanup_process();
  if (::mkdirat(root_.get(), folder_.c_str(), 0700) != 0)
    throw_errno("cannot make an instance of tracefs");
}

// The cleanup process has its own session, so it survives a kill of footfall's process group.
void TracefsInstance::start_cleanup_process() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start a process");
  const Descriptor read_end(ends[0]);
  cleanup_pipe_ = Descriptor(ends[1]);
  cleanup_pid_ = ::fork();
  if (cleanup_pid_ < 0) throw_errno("cannot start a process");
  if (cleanup_pid_ > 0) return;
  ::setsid();
  cleanup_pipe_ = {};
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != root_.get() && stream != read_end.get()) ::close(stream);
  }
  char nothing = 0;
  std::ignore = ::read(read_end.get(), &nothing, 1);
  try_write("tracing_on", "0");
  remove_instance(root_.get(), folder_);
  ::_exit(0);
}

TracefsInstance::~TracefsInstance() {
  remove_instance(root_.get(), folder_);
  cleanup_pipe_ = {};
  ::waitpid(cleanup_pid_, nullptr, 0);
}

Descriptor TracefsInstance::open(const std::string& path, int flags) const {
  return Descriptor(::openat(root_.get(), (folder_ + "/" + path).c_str(), flags | O_CLOEXEC));
}

std::string TracefsInstance::read(const std::string& path) const {
  const Descriptor file = open(path, O_RDONLY);
  std::string text;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; file && (size = ::read(file.get(), part.data(), part.size())) > 0;)
    text.append(part.data(), size);
  return text;
}

std::vector<std::string> TracefsInstance::list(const std::string& folder) const {
  std::vector<std::string> names;
  Descriptor file = open(folder, O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(file ? ::fdopendir(file.release()) : nullptr,
                                                    ::closedir);
  while (const dirent* entry = entries ? ::readdir(entries.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

bool TracefsInstance::try_write(const std::string& path, const std::string& text) const {
  const Descriptor file = open(path, O_WRONLY | O_TRUNC);
  return file && ::write(file.get(), text.data(), text.size()) > 0;
}

void TracefsInstance::write(const std::string& path, const std::string& text) const {
  if (!try_write(path, text))
    throw_errno(fmt::format("cannot write {} to tracefs's {}", text, path));
}

}  // namespace footfall
