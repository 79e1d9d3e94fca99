#include "cli/viewer.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace footfall::cli {

namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

// xdg-open may last as long as the viewer does, so only an early failure can be seen.
bool fails_at_once(pid_t child) {
  constexpr int kLooks = 50;
  constexpr useconds_t kPause = 10'000;
  for (int i = 0; i < kLooks; ++i) {
    if (int status = 0; ::waitpid(child, &status, WNOHANG) == child) return status != 0;
    ::usleep(kPause);
  }
  return false;
}

}  // namespace

std::string open_in_viewer(const std::string& path) {
  if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) return "there is no display to show it on";
  // A whole path cannot be taken for an option or a URL.
  const std::unique_ptr<char, void (*)(void*)> whole(::realpath(path.c_str(), nullptr), std::free);
  std::string program = "xdg-open";
  const std::array<char*, 3> arguments = {program.data(), whole.get(), nullptr};

  // The viewer must not hold a pipe open, nor end with the terminal.
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  for (int fd = 0; fd <= 2; ++fd)
    ::posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, program.c_str(), &streams, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&streams);

  if (error != 0) return "there is no xdg-open to show it with";
  return fails_at_once(child) ? "xdg-open could not show it" : "";
}

}  // namespace footfall::cli
