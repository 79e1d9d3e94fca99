#include "capture/valgrind/program.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace footfall {

namespace {

constexpr int kMaxInterpreters = 4;
// Valgrind loads a program a little above 0, and itself at this address.
constexpr uint64_t kRecorderAddress = 0x58000000;
constexpr uint64_t kProgramBase = 0x108000;
constexpr rlim_t kMaxStackBytes = rlim_t{8} << 30;

bool is_file(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
}

void check_elf(const std::string& path, int fd, std::string_view head) {
  Elf64_Ehdr header{};
  head.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    throw Error(path + " is not an x86-64 program, and the recorder runs no other kind");
  }
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
    throw LaunchError(LaunchError::kNotExecutable, path + " is an ELF file, but not a program");
  }
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto at = static_cast<off_t>(header.e_phoff + i * sizeof segment);
    if (::pread(fd, &segment, sizeof segment, at) != sizeof segment) break;
    if (segment.p_type == PT_LOAD && segment.p_vaddr < kRecorderAddress &&
        segment.p_vaddr + segment.p_memsz + kProgramBase > kRecorderAddress) {
      throw Error(path + " has " + short_bytes(segment.p_memsz) +
                  " of static data, and the recorder has room for "
                  "1.3 GiB; allocate the large arrays at run time");
    }
    std::array<char, 4096> loader{};
    if (segment.p_type == PT_INTERP &&
        ::pread(fd, loader.data(), loader.size() - 1, static_cast<off_t>(segment.p_offset)) > 0 &&
        !is_file(loader.data())) {
      throw LaunchError(LaunchError::kNotFound,
                        path + " needs the loader " + loader.data() + ", which is not there");
    }
  }
}

void check_runnable(const std::string& path, const std::string& what, int depth) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), X_OK) != 0) {
    const int code = errno;
    throw LaunchError(code == EACCES ? LaunchError::kNotExecutable : LaunchError::kNotFound,
                      describe_errno("cannot run " + what, code));
  }
  if (!S_ISREG(status.st_mode) || depth > kMaxInterpreters) {
    throw LaunchError(LaunchError::kNotExecutable, "cannot run " + what + ": it is not a program");
  }
  if ((status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    throw Error(what +
                " is set-uid or set-gid, which the recorder cannot honour; run a copy of it");
  }
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer{};
  const ssize_t bytes = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
  if (bytes < 0) throw_errno("the recorder must read " + what);

  const std::string_view head(buffer.data(), bytes);
  const std::string_view first_line = head.substr(0, head.find('\n'));
  if (head.starts_with(ELFMAG)) return check_elf(path, file.get(), head);
  if (head.starts_with("#!")) {
    std::string_view line = first_line.substr(2);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string interpreter(line.substr(0, line.find_first_of(" \t")));
    check_runnable(interpreter, interpreter + ", the interpreter of " + what, depth + 1);
  } else if (first_line.find('\0') != std::string_view::npos) {
    throw LaunchError(LaunchError::kNotExecutable, "cannot run " + what + ": it is not a program");
  }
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

}  // namespace

std::string find_program(const std::string& name) {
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
  check_runnable(found, found, 0);
  return found;
}

Program::Program(std::string recorder, std::vector<std::string> command)
    : recorder_(std::move(recorder)), command_(std::move(command)) {
  const std::string path = find_program(command_.at(0));
  if (std::getenv("PATH") == nullptr) command_[0] = path;  // Valgrind has no default
  if (::access(recorder_.c_str(), X_OK) != 0) {
    throw_errno("cannot run the recorder, which is built on x86-64 Linux only: " + recorder_);
  }
  for (char** entry = environ; *entry != nullptr; ++entry) environment_.emplace_back(*entry);

  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP}) {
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

void Program::start(int socket) {
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  std::vector<std::string> arguments = {
      recorder_,
      "--tool=footfall",
      "--command-line-only=yes",  // keeps VALGRIND_OPTS and .valgrindrc out
      "--quiet",
      "--vgdb=no",
      "--trace-children=yes",
      "--fair-sched=yes",  // or a thread that spins at a barrier starves the others
      "--max-threads=1026",
      "--main-stacksize=" + std::to_string(std::min(stack.rlim_cur, kMaxStackBytes)),
      "--footfall-socket=" + std::to_string(socket),
      "--"};
  arguments.insert(arguments.end(), command_.begin(), command_.end());
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment_);

  pid_ = ::fork();
  if (pid_ < 0) throw_errno("cannot start a process");
  if (pid_ == 0) {
    ::fcntl(socket, F_SETFD, 0);
    if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    ::execve(argv[0], argv.data(), envp.data());
    ::_exit(LaunchError::kNotExecutable);
  }

  // footfall holds a socket for each live process and a file for each module.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

std::vector<Program::Interruption> Program::take_signals() {
  std::vector<Interruption> interruptions;
  for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    // The terminal signals the whole foreground group, unless the program has left it.
    const bool from_terminal = info.ssi_code == SI_KERNEL && signal != SIGHUP;
    if (!status_ && (!from_terminal || ::getpgid(pid_) != ::getpgrp())) ::kill(pid_, signal);
    interruptions.push_back({signal, from_terminal});
  }
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    killed_ = WIFSIGNALED(status);
    status_ = killed_ ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return interruptions;
}

int Program::wait() {
  for (take_signals(); !status_; take_signals()) {
    pollfd readable{signals_.get(), POLLIN, 0};
    ::poll(&readable, 1, -1);
  }
  return *status_;
}

}  // namespace footfall
