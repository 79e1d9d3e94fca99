#include "capture/native/supervisor_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/launch/program.h"

namespace footfall::native {

namespace {

std::string supervisor_path() { return helper_path("footfall-supervisor"); }

Descriptor spawn_supervisor(pid_t& pid) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot start the supervisor");
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  // The supervisor then goes on translating while footfall reads debug information. The kernel may
  // allow less.
  constexpr int kSentAheadBytes = 4 << 20;
  ::setsockopt(theirs.get(), SOL_SOCKET, SO_SNDBUF, &kSentAheadBytes, sizeof kSentAheadBytes);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  const std::string path = supervisor_path();
  std::string name = "ff-supervisor";
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  const int error = ::posix_spawn(&pid, path.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(describe_errno("cannot run " + path, error));
  return ours;
}

}  // namespace

void check_installed() {
  const std::string path = supervisor_path();
  if (::access(path.c_str(), X_OK) == 0) return;
  throw_errno(
      "cannot run the recorder, which is built on x86-64 Linux only, and is found from where "
      "footfall is (so link to footfall, do not copy it): " +
      path);
}

std::optional<std::string> why_unusable() {
  // The arena is a file to the kernel.
  if (rlimit files{};
      ::getrlimit(RLIMIT_FSIZE, &files) == 0 && files.rlim_max < ArenaShape::small().bytes())
    return "the limit on the size of files (ulimit -f) is under " +
           short_bytes(ArenaShape::small().bytes());
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start a process");
  const pid_t child = ::fork();
  if (child == 0) {
    ::close(ends[1]);
    char nothing = 0;
    ::_exit(static_cast<int>(::read(ends[0], &nothing, 1)));
  }
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  if (child < 0) throw_errno("cannot start a process");
  const int error = ::ptrace(PTRACE_SEIZE, child, 0L, 0L) == 0 ? 0 : errno;
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, __WALL);
  if (error == 0) return std::nullopt;
  return describe_errno("ptrace is refused", error) +
         " (by kernel.yama.ptrace_scope above 1, a seccomp filter, or a tracer that holds "
         "footfall)";
}

SupervisorProcess::SupervisorProcess() : channel_(spawn_supervisor(pid_)) {}

SupervisorProcess::~SupervisorProcess() {
  // If it still has processes to let go, one of them could keep it for a long time.
  ::waitpid(pid_, nullptr, channel_.is_closed() && !stays_on_ ? 0 : WNOHANG);
}

std::vector<Channel::Received> SupervisorProcess::start(
    const Start& start, const std::function<void(const NewModule&)>& add_module) {
  channel_.send(start);
  channel_.flush(true);
  std::vector<Channel::Received> earlier;
  while (std::optional<Channel::Received> answer = channel_.receive(true)) {
    if (answer->type == MessageType::kNewModule) {
      add_module(answer->as<NewModule>());
      channel_.flush(true);
      continue;
    }
    if (answer->type != MessageType::kStarted) {
      earlier.push_back(std::move(*answer));
      continue;
    }
    if (const std::string problem = answer->as<Started>().problem; !problem.empty())
      throw Error(problem);
    return earlier;
  }
  throw Error("the supervisor could not start");
}

Descriptor SupervisorProcess::open_its_file(int fd) const {
  Descriptor file(::open(fmt::format("/proc/{}/fd/{}", pid_, fd).c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw_errno("cannot open the recorder's memory through /proc");
  return file;
}

}  // namespace footfall::native
