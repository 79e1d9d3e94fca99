#include "metadata/python_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "metadata/files.h"

namespace footfall {

namespace {

// Every Python 3 can run this. Its first line of output says whether the worker has started.
constexpr char kPythonBootstrap[] = R"(import sys
if sys.version_info < (3, 9):
    sys.exit(print("is version %d.%d" % sys.version_info[:2]))
sys.path.append(sys.argv[1])
from _drivers.worker import serve
print("ready", flush=True)
serve())";

constexpr char kPythonRemedy[] = "; install Python 3.9 or later, and put its python3 first on PATH";

// Relative entries of PATH are skipped, since the current folder may be that of a driver.
std::string find_python() {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
    std::string path = join_path(folder, "python3");
    const bool is_file = path.starts_with('/') && disk().kind(path) == FileKind::kFile;
    if (is_file && ::access(path.c_str(), X_OK) == 0) return path;
  }
  throw NoPython(std::string("there is no python3 on PATH") + kPythonRemedy);
}

// lib/footfall/python is a link to the Python package's parent, in a build and once installed.
std::string find_python_package() {
  const std::filesystem::path program = disk().real_path("/proc/self/exe");
  std::string path = program.parent_path().parent_path() / "lib/footfall/python/footfall";
  if (disk().kind(path + "/_drivers") == FileKind::kFolder) return path;
  throw NoPython(path + "/_drivers is missing; install footfall again");
}

}  // namespace

PythonProcess::PythonProcess() {
  const std::string python = find_python();
  const std::string package = find_python_package();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw NoPython(describe_errno("cannot start " + python, errno));
  }
  socket_ = Descriptor(ends[0]);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  // -I isolates Python, -S keeps it from running .pth files, and -B from writing byte code.
  const std::array<const char*, 6> arguments = {python.c_str(),   "-ISB",          "-c",
                                                kPythonBootstrap, package.c_str(), nullptr};
  const int code = ::posix_spawn(&pid_, python.c_str(), &actions, nullptr,
                                 const_cast<char* const*>(arguments.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  if (code != 0) throw NoPython(describe_errno("cannot start " + python, code) + kPythonRemedy);

  const std::string greeting = read_line();
  if (greeting == "ready") return;
  stop();
  const bool is_old = greeting.starts_with("is version ");
  throw NoPython(python + " " + (is_old ? greeting : "does not start") + kPythonRemedy);
}

std::string PythonProcess::ask(std::string request) {
  request += '\n';
  for (std::string_view rest = request; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return "";
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return read_line();
}

std::string PythonProcess::read_line() {
  std::string line;
  for (std::array<char, 1 << 16> buffer{}; !line.ends_with('\n');) {
    const ssize_t got = ::read(socket_.get(), buffer.data(), buffer.size());
    if (got == 0 || (got < 0 && errno != EINTR)) return "";
    line.append(buffer.data(), std::max<ssize_t>(got, 0));
  }
  line.pop_back();
  return line;
}

// The worker ends when its input does.
void PythonProcess::stop() {
  socket_ = Descriptor();
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace footfall
