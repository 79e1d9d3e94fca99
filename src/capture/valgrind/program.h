#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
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

// Finds `name` as a shell would, and throws unless the recorder can run it.
std::string find_program(const std::string& name);

// The traced program's first process, and the signals that footfall hands on to it.
//
// Make it before any thread: from then on the process takes SIGINT, SIGTERM, SIGHUP, SIGQUIT and
// SIGTSTP only through signal_fd(). The program gets the environment, signal mask and limits that
// footfall had at that moment.
class Program {
 public:
  // `recorder` is the path of footfall's Valgrind tool.
  Program(std::string recorder, std::vector<std::string> command);

  // The recorder inherits `socket`.
  void start(int socket);

  pid_t pid() const { return pid_; }
  int signal_fd() const { return signals_.get(); }

  // Notes the program's end, and hands on signals that it has not had from the terminal too.
  // Returns those that ask footfall to end or pause.
  struct Interruption {
    int signal;
    bool from_terminal;
  };
  std::vector<Interruption> take_signals();

  // The exit code, or 128 plus the signal that killed it; nothing while it runs.
  std::optional<int> status() const { return status_; }
  bool was_killed() const { return killed_; }

  // Blocks until it has ended, still handing on signals.
  int wait();

 private:
  std::string recorder_;
  std::vector<std::string> command_;
  std::vector<std::string> environment_;
  sigset_t original_mask_{};
  bool ignored_children_ = false;
  Descriptor signals_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool killed_ = false;
};

}  // namespace footfall
