#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"

namespace footfall {

// The program cannot be started. The status is the one that a shell would give.
class LaunchError : public Error {
 public:
  static constexpr int kNotExecutable = 126;
  static constexpr int kNotFound = 127;

  LaunchError(int status, const std::string& message) : Error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// Given the program and each interpreter that it needs, with words for it. It may throw.
using FileCheck = std::function<void(const std::string& path, const std::string& what)>;

// Finds `name` as a shell would, and throws unless it can be run.
std::string find_program(const std::string& name, const FileCheck& check = {});

// A file of footfall's own tree, which is relocatable: bin/footfall finds libexec/ beside its
// folder.
std::string helper_path(std::string_view name);

struct EndedProcess {
  uint32_t pid = 0;                // 0 for processes that came and went unseen
  std::string program;             // the last that it ran, without its folder
  std::optional<int> exit_status;  // nothing if its end was not seen, or footfall ended it
};

// The traced program's first process, and the signals that footfall hands on to it.
//
// Make it before any thread: from then on the process takes SIGINT, SIGTERM, SIGHUP, SIGQUIT,
// SIGTSTP and SIGUSR1 only through signal_fd(). The program gets the environment, signal mask and
// limits that footfall had at that moment.
class Program {
 public:
  struct Launch {
    std::vector<std::string> wrapper;    // a path and arguments, to go before the command
    std::vector<std::string> variables;  // as NAME=VALUE
    int inherited_fd = -1;
    // Is called once the process is there, which waits for it before its exec. It may throw.
    std::function<void()> on_fork{};
    pid_t tracer = 0;  // a process that may trace it from on_fork, though that is not its ancestor
  };

  // What the kernel had counted for the process and the children that it had waited for.
  struct Moment {
    std::chrono::steady_clock::time_point time;
    rusage usage;
  };

  // With no command it only takes the signals.
  explicit Program(std::vector<std::string> command);

  // It may be started again once it has ended.
  void start(Launch launch);

  // Just before its exec, and once it has a status.
  const Moment& started() const { return started_; }
  const Moment& ended() const { return ended_; }

  const std::string& path() const { return path_; }
  pid_t pid() const { return pid_; }
  int signal_fd() const { return signals_.get(); }

  struct Interruption {
    int signal;
    bool from_terminal;
  };

  // Notes the program's end, and hands on the signals that it has not had from the terminal too.
  // It calls `suspend` for SIGTSTP, and returns the others, which ask footfall to end.
  std::vector<Interruption> take_signals(const std::function<void()>& suspend = [] {
    std::raise(SIGSTOP);
  });

  // How many times SIGUSR1 has come since the last call. It is for footfall alone.
  size_t take_toggles() { return std::exchange(toggles_, 0); }

  bool is_interrupted() const { return interrupted_at_.has_value(); }
  // Whether the program has had its time to obey a signal, or the user has sent a second one.
  bool is_out_of_time() const;

  // The exit code, or 128 plus the signal that killed it; nothing while it runs.
  std::optional<int> status() const { return status_; }
  bool was_killed() const { return killed_; }

  // From the next start on, descendants whose parents end become footfall's children. Once the
  // program has ended, orphans() then says how many of those are still running.
  void adopt_orphans();
  size_t orphans() const;

  // Blocks until it has ended, still handing on signals.
  int wait();

 private:
  std::vector<std::string> command_;
  std::string path_;
  std::vector<std::string> environment_;
  sigset_t original_mask_{};
  bool ignored_children_ = false;
  Descriptor signals_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool killed_ = false;
  bool adopts_ = false;
  std::optional<std::chrono::steady_clock::time_point> interrupted_at_;
  bool has_second_signal_ = false;
  size_t toggles_ = 0;
  std::vector<pid_t> earlier_children_;  // such as a shell's process substitutions
  Moment started_{};
  Moment ended_{};
};

}  // namespace footfall
