#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "capture/native/protocol/channel.h"

namespace footfall::native {

// Why the supervisor could not hold a program here, if it could not.
std::optional<std::string> why_unusable();

// Throws unless the supervisor is installed.
void check_installed();

// The supervisor, from footfall's side. Once this is gone, the supervisor lets the program go and
// ends.
class SupervisorProcess {
 public:
  SupervisorProcess();
  SupervisorProcess(const SupervisorProcess&) = delete;
  SupervisorProcess& operator=(const SupervisorProcess&) = delete;
  ~SupervisorProcess();

  pid_t pid() const { return pid_; }
  Channel& channel() { return channel_; }

  // Has it take hold of a process, or throws. Returns what it has said meanwhile, but for
  // the modules, which `add_module` must answer at once.
  std::vector<Channel::Received> start(const Start& start,
                                       const std::function<void(const NewModule&)>& add_module);

  // It has said StaysOn, so it must not be waited for.
  void let_it_stay() { stays_on_ = true; }

  // Opens a file that it has open.
  Descriptor open_its_file(int fd) const;

 private:
  pid_t pid_ = 0;
  Channel channel_;
  bool stays_on_ = false;
};

}  // namespace footfall::native
