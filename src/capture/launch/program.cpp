#include "capture/launch/program.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <tuple>

#include "base/text.h"

namespace footfall {

namespace {

constexpr int kMaxInterpreters = 4;

bool is_file(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

void check_loadable(const std::string& path, int fd, std::string_view head) {
  Elf64_Ehdr header{};
  head.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) return;
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
    throw LaunchError(LaunchError::kNotExecutable, path + " is an ELF file, but not a program");
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto at = static_cast<off_t>(header.e_phoff + i * sizeof segment);
    if (::pread(fd, &segment, sizeof segment, at) != sizeof segment) break;
    std::array<char, PATH_MAX> loader{};
    if (segment.p_type == PT_INTERP &&
        ::pread(fd, loader.data(), loader.size() - 1, static_cast<off_t>(segment.p_offset)) > 0 &&
        ::access(loader.data(), F_OK) != 0) {
      throw LaunchError(LaunchError::kNotFound,
                        path + " needs the loader " + loader.data() + ", which is not there");
    }
  }
}

void check_runnable(const std::string& path, const std::string& what, int depth,
                    const FileCheck& check) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), X_OK) != 0) {
    const int code = errno;
    throw LaunchError(code == EACCES ? LaunchError::kNotExecutable : LaunchError::kNotFound,
                      describe_errno("cannot run " + what, code));
  }
  if (!S_ISREG(status.st_mode) || depth > kMaxInterpreters) {
    throw LaunchError(LaunchError::kNotExecutable, "cannot run " + what + ": it is not a program");
  }
  if (check) check(path, what);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer{};
  const ssize_t bytes = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
  if (bytes < 0) return;

  const std::string_view head(buffer.data(), bytes);
  const std::string_view first_line = head.substr(0, head.find('\n'));
  if (head.starts_with(ELFMAG)) return check_loadable(path, file.get(), head);
  if (head.starts_with("#!")) {
    std::string_view line = first_line.substr(2);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string interpreter(line.substr(0, line.find_first_of(" \t")));
    check_runnable(interpreter, interpreter + ", the interpreter of " + what, depth + 1, check);
  } else if (first_line.find('\0') != std::string_view::npos) {
    throw LaunchError(LaunchError::kNotExecutable, "cannot run " + what + ": it is not a program");
  }
}

bool is_elf(const std::string& path) {
  std::string magic(SELFMAG, 0);
  std::ifstream(path).read(magic.data(), SELFMAG);
  return magic == ELFMAG;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

std::vector<pid_t> own_children() {
  std::ifstream list("/proc/self/task/" + std::to_string(::getpid()) + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

}  // namespace

std::string find_program(const std::string& name, const FileCheck& check) {
  std::string found = name;
  if (name.find('/') == std::string::npos) {
    found.clear();
    const char* folders = std::getenv("PATH");
    for (const std::string_view folder :
         split(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
      const std::string path = std::string(folder.empty() ? "." : folder) + "/" + name;
      if (!is_file(path)) continue;
      const bool executable = ::access(path.c_str(), X_OK) == 0;
      if (executable || found.empty()) found = path;
      if (executable) break;
    }
    if (found.empty()) {
      const std::string hint = is_file(name) ? "; for the file here, write ./" + name : "";
      throw LaunchError(LaunchError::kNotFound, name + ": command not found" + hint);
    }
  }
  check_runnable(found, found, 0, check);
  return found;
}

std::string helper_path(std::string_view name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
         "libexec/footfall" / name;
}

Program::Program(std::vector<std::string> command) : command_(std::move(command)) {
  if (!command_.empty()) path_ = find_program(command_[0]);
  for (char** entry = environ; *entry != nullptr; ++entry) environment_.emplace_back(*entry);

  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGUSR1}) {
    if (!is_ignored(signal)) sigaddset(&taken, signal);
  }
  sigaddset(&taken, SIGCHLD);
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  signals_ = Descriptor(::signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("cannot watch for signals");
  // Blocked, these two make a write fail instead of ending footfall in the middle of a run.
  sigaddset(&taken, SIGPIPE);
  sigaddset(&taken, SIGXFSZ);
  ::sigprocmask(SIG_BLOCK, &taken, &original_mask_);
}

void Program::start(Launch launch) {
  std::vector<std::string> arguments = std::move(launch.wrapper);
  const std::string path = arguments.empty() ? find_program(command_[0]) : arguments[0];
  const size_t name = arguments.size();
  arguments.insert(arguments.end(), command_.begin(), command_.end());
  if (name != 0 && std::getenv("PATH") == nullptr)
    arguments[name] = path_;  // Valgrind has no default
  std::vector<std::string> environment = environment_;
  for (const std::string& variable : launch.variables) {
    const std::string start = variable.substr(0, variable.find('=') + 1);
    std::erase_if(environment, [&](const std::string& old) { return old.starts_with(start); });
    environment.push_back(variable);
  }
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);
  // execvpe() gives the shell any file that the kernel refuses, even another processor's program.
  const auto exec = is_elf(path) ? ::execve : ::execvpe;

  // The child waits here for a byte. It writes its start, and then the errno of an exec that
  // failed.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot start a process");
  Descriptor news(ends[0]);
  Descriptor childs_end(ends[1]);
  status_.reset();
  pid_ = ::fork();
  if (pid_ < 0) throw_errno("cannot start a process");
  if (pid_ == 0) {
    news = {};
    if (launch.tracer != 0) {
      ::prctl(PR_SET_PTRACER, launch.tracer);
      std::ignore = ::write(childs_end.get(), "", 1);
    }
    if (char leave = 0; launch.on_fork && ::read(childs_end.get(), &leave, 1) != 1) ::_exit(1);
    if (launch.inherited_fd >= 0) ::fcntl(launch.inherited_fd, F_SETFD, 0);
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    ::getrusage(RUSAGE_SELF, &started_.usage);
    started_.time = std::chrono::steady_clock::now();
    std::ignore = ::write(childs_end.get(), &started_, sizeof started_);
    exec(path.c_str(), argv.data(), envp.data());
    const int error = errno;
    std::ignore = ::write(childs_end.get(), &error, sizeof error);
    ::_exit(LaunchError::kNotExecutable);
  }
  childs_end = {};
  if (char ready = 0; launch.tracer != 0) std::ignore = ::read(news.get(), &ready, 1);
  if (launch.on_fork) {
    launch.on_fork();
    std::ignore = ::write(news.get(), "", 1);
  }
  int error = 0;
  if (::read(news.get(), &started_, sizeof started_) > 0 &&
      ::read(news.get(), &error, sizeof error) > 0) {
    wait();
    throw LaunchError(error == ENOENT ? LaunchError::kNotFound : LaunchError::kNotExecutable,
                      describe_errno("cannot run " + path, error));
  }
}

std::vector<Program::Interruption> Program::take_signals(const std::function<void()>& suspend) {
  std::vector<Interruption> interruptions;
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const int signal = static_cast<int>(info.ssi_signo);
    toggles_ += signal == SIGUSR1 ? 1 : 0;
    if (signal == SIGCHLD || signal == SIGUSR1) continue;
    // The terminal signals the whole foreground group, unless the program has left it.
    const bool from_terminal = info.ssi_code == SI_KERNEL && signal != SIGHUP;
    const bool is_handed_on =
        pid_ > 0 && !status_ && (!from_terminal || ::getpgid(pid_) != ::getpgrp());
    if (is_handed_on) ::kill(pid_, signal);
    if (signal == SIGTSTP) {
      suspend();
      if (is_handed_on) ::kill(pid_, SIGCONT);
      continue;
    }
    // `timeout` and job managers signal footfall and then its whole group, which counts as once.
    const auto now = std::chrono::steady_clock::now();
    has_second_signal_ |=
        interrupted_at_ && now - *interrupted_at_ > std::chrono::milliseconds(100);
    if (!interrupted_at_) interrupted_at_ = now;
    interruptions.push_back({signal, from_terminal});
  }
  int status = 0;
  rusage usage{};
  for (pid_t ended = 0;
       pid_ > 0 && (ended = ::wait4(adopts_ ? -1 : pid_, &status, WNOHANG, &usage)) > 0;) {
    if (ended != pid_ || status_) continue;
    ended_ = {std::chrono::steady_clock::now(), usage};
    killed_ = WIFSIGNALED(status);
    status_ = killed_ ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return interruptions;
}

bool Program::is_out_of_time() const {
  constexpr auto kTimeToObey = std::chrono::seconds(3);
  return interrupted_at_ &&
         (has_second_signal_ || std::chrono::steady_clock::now() - *interrupted_at_ > kTimeToObey);
}

void Program::adopt_orphans() {
  adopts_ = ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
  earlier_children_ = own_children();
}

size_t Program::orphans() const {
  return std::ranges::count_if(own_children(), [this](pid_t child) {
    return child != pid_ && std::ranges::count(earlier_children_, child) == 0;
  });
}

int Program::wait() {
  for (take_signals([] {}); !status_; take_signals([] {})) {
    pollfd readable{signals_.get(), POLLIN, 0};
    ::poll(&readable, 1, -1);
  }
  return *status_;
}

}  // namespace footfall
