#include "formats/ctf/decoder_process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/input.h"

namespace footfall::ctf {

namespace {

// This code is part of a program in bin/, or of the library for Python in lib/footfall/.
std::string decoder_path() {
  static const char kAnchor = 0;
  Dl_info info{};
  void* found = nullptr;
  ::dladdr1(&kAnchor, &info, &found, RTLD_DL_LINKMAP);
  const std::string library = found != nullptr ? static_cast<link_map*>(found)->l_name : "";
  std::error_code ignored;
  const std::filesystem::path folder =
      library.empty() ? std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path()
                      : std::filesystem::canonical(library, ignored).parent_path().parent_path();
  return folder.parent_path() / "libexec/footfall/footfall-ctf";
}

Descriptor file_with(const Request& request) {
  ByteWriter bytes;
  pack(bytes, request);
  Descriptor file(::memfd_create("footfall-ctf", MFD_CLOEXEC));
  if (!file) throw_errno("cannot start the CTF decoder");
  write_all(file.get(), bytes.take(), "a request for the CTF decoder");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

class DecoderProcess {
 public:
  DecoderProcess(std::string path, const Request& request) {
    constexpr int kPipeBytes = 1 << 20;
    const Descriptor input = file_with(request);
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start the CTF decoder");
    replies_ = Descriptor(ends[0]);
    const Descriptor output(ends[1]);
    ::fcntl(output.get(), F_SETPIPE_SZ, kPipeBytes);

    // What the library prints as it aborts is of no use to the user, who gets a loss instead.
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), kReplyDescriptor);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const std::array<char*, 2> arguments = {path.data(), nullptr};
    const int code =
        ::posix_spawn(&pid_, path.c_str(), &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
      throw Error(describe_errno("cannot start " + path, code) + "; install footfall again");
  }
  DecoderProcess(const DecoderProcess&) = delete;
  DecoderProcess& operator=(const DecoderProcess&) = delete;

  // A caller that ignores SIGCHLD has no zombie to reserve the pid, so a child that has ended must
  // not be signalled.
  ~DecoderProcess() {
    if (pid_ == 0 || ::waitpid(pid_, nullptr, WNOHANG) != 0) return;
    ::kill(pid_, SIGKILL);
    wait();
  }

  size_t read(char* buffer, size_t capacity) const {
    ssize_t count = 0;
    while ((count = ::read(replies_.get(), buffer, capacity)) < 0) {
      if (errno != EINTR) throw_errno("cannot read from the CTF decoder");
    }
    return count;
  }

  // Returns the signal that ended it, or 0 if there was none or it is not known.
  int wait() {
    int status = 0;
    while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

 private:
  pid_t pid_ = 0;
  Descriptor replies_;
};

// The block is valid until the next call. It is empty once no whole block is left.
std::string_view next_block(Input& replies) {
  const std::string_view head = replies.peek(sizeof(uint32_t));
  if (head.size() < sizeof(uint32_t)) return "";
  const size_t size = sizeof(uint32_t) + ByteReader(head).fixed<uint32_t>();
  const std::string_view block = replies.peek(size).substr(0, size);
  if (block.size() < size) return "";
  replies.skip(size);
  return block.substr(sizeof(uint32_t));
}

std::string cause_of_death(int signal) {
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
    throw Error(fmt::format("the CTF decoder was ended by SIG{}", sigabbrev_np(signal)));
  if (signal == SIGPROF) return "libbabeltrace2 made no progress with it";
  const char* name = signal != 0 ? sigabbrev_np(signal) : nullptr;
  return name != nullptr ? fmt::format("libbabeltrace2 died of SIG{} on it", name)
                         : "libbabeltrace2 died on it";
}

}  // namespace

Outcome run_decoder(const Request& request, const std::function<void(Record, ByteReader&)>& take) {
  const std::string path = decoder_path();
  DecoderProcess process(path, request);
  Input replies(path, std::bind_front(&DecoderProcess::read, &process));
  bool has_started = false;
  Outcome outcome;
  for (std::string_view block; !(block = next_block(replies)).empty();) {
    for (ByteReader in(block); !in.empty();) {
      switch (const auto record = in.fixed<Record>()) {
        case Record::kStarted:
          has_started = true;
          unpack(in, outcome.reads_ctf2);
          break;
        case Record::kOpened:
          outcome.has_opened = true;
          break;
        case Record::kFailed:
          throw Error(std::string(in.text()));
        case Record::kDamaged:
          outcome.problem = in.text();
          [[fallthrough]];
        case Record::kFinished:
          process.wait();
          return outcome;
        default:
          take(record, in);
      }
    }
  }
  if (!replies.damage().empty()) throw Error(replies.damage());
  outcome.problem = cause_of_death(process.wait());
  if (!has_started) throw Error(path + " does not start; run it to see why");
  return outcome;
}

}  // namespace footfall::ctf
