#include "recorders/trace_holder.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <deque>

#include "base/text.h"
#include "capture/pt/recorder.h"
#include "recorders/intel_pt.h"

namespace footfall {

namespace {

// The bits of the byte that a client sends. The answer is frames, each a length and its bytes: the
// choice, the preamble, the maps, lots of records, and an empty one.
enum HolderOrder : uint8_t { kDumpOrder = 1, kDisableOrder = 2 };

// Older switches are dropped: the rings have long wrapped past them.
constexpr size_t kMostHeldSwitchBytes = 64 << 20;

// In a folder that only this user may enter.
sockaddr_un holder_address() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  const std::string folder = runtime != nullptr ? std::string(runtime) + "/footfall"
                                                : "/tmp/footfall-" + std::to_string(::geteuid());
  ::mkdir(folder.c_str(), 0700);
  struct stat status {};
  if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != ::geteuid() || (status.st_mode & 077) != 0)
    throw Error(
        folder +
        " must be a folder that only this user may enter; remove it, or set XDG_RUNTIME_DIR");
  sockaddr_un address{AF_UNIX, {}};
  const std::string path = folder + "/pt";
  if (path.size() >= sizeof address.sun_path)
    throw Error(path + " is too long for a socket; set XDG_RUNTIME_DIR");
  path.copy(address.sun_path, path.size());
  return address;
}

Descriptor connect_to_holder() {
  const sockaddr_un address = holder_address();
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return socket;
}

void send_frame(int socket, std::string_view bytes) {
  ByteWriter length;
  length.fixed(uint64_t{bytes.size()});
  write_all(socket, length.take(), "to the other footfall");
  write_all(socket, bytes, "to the other footfall");
}

std::string receive_frame(int socket) {
  const auto receive = [&](size_t count) {
    std::string bytes(count, '\0');
    if (count > 0 && ::recv(socket, bytes.data(), count, MSG_WAITALL) != std::ssize(bytes))
      throw Error("the process that held the trace has gone");
    return bytes;
  };
  return receive(ByteReader(receive(sizeof(uint64_t))).fixed<uint64_t>());
}

class TraceHolder {
 public:
  explicit TraceHolder(const BranchRequest& branches)
      : choice_(ffr::coded_choice(decoder_filter(branches.choice))),
        recorder_(pt::Pmu(), branches.hardware, branches.choice) {
    recorder_.open(-1);
    maps_ = pt::Recorder::enumerate(keep_);
    ::unlink(address_.sun_path);
    if (::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) !=
            0 ||
        ::listen(listener_.get(), 4) != 0)
      throw_errno(std::string("cannot listen on ") + address_.sun_path);
  }

  // Until it is disabled, or nobody can reach it any more.
  void serve() {
    constexpr int kIdleMilliseconds = 500;
    while (::access(address_.sun_path, F_OK) == 0) {
      recorder_.wait({listener_.get()}, kIdleMilliseconds);
      recorder_.drain(keep_);
      const Descriptor client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      uint8_t order = 0;
      if (!client || ::read(client.get(), &order, 1) != 1) continue;
      recorder_.set_enabled(false);
      try {
        if ((order & kDumpOrder) != 0) dump(client.get());
        if ((order & kDisableOrder) != 0) ::unlink(address_.sun_path);
        send_frame(client.get(), "");
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the client has gone, and another
                                // may come
      }
      if (::access(address_.sun_path, F_OK) == 0) recorder_.set_enabled(true);
    }
  }

 private:
  void keep(std::string_view records) {
    constexpr size_t kLotBytes = 1 << 20;
    while (!records.empty()) {
      perf::Fields fields(records, false);
      const perf::RecordHeader header(fields);
      const std::string_view record =
          records.substr(0, std::max<size_t>(header.size, perf::RecordHeader::kBytes));
      std::deque<std::string>& lots =
          header.type == PERF_RECORD_SWITCH_CPU_WIDE || header.type == PERF_RECORD_AUX ? switches_
                                                                                       : lasting_;
      if (lots.empty() || lots.back().size() > kLotBytes) lots.emplace_back();
      lots.back() += record;
      records.remove_prefix(record.size());
    }
    if (switches_.size() > kMostHeldSwitchBytes / kLotBytes) switches_.pop_front();
  }

  void dump(int client) {
    recorder_.drain(keep_);
    for (const std::string& head : {choice_, recorder_.preamble(), maps_}) send_frame(client, head);
    for (const auto* lots : {&lasting_, &switches_}) {
      for (const std::string& lot : *lots) send_frame(client, lot);
    }
    recorder_.copy_rings([&](std::string_view records) { send_frame(client, records); });
  }

  std::string choice_;
  pt::Recorder recorder_;
  pt::Recorder::Take keep_ = [this](std::string_view records) { keep(records); };
  sockaddr_un address_ = holder_address();
  Descriptor listener_{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  std::string maps_;
  std::deque<std::string> lasting_;
  std::deque<std::string> switches_;
};

// Tells `starter` why it cannot, or nothing.
[[noreturn]] void hold_trace(const BranchRequest& branches, Descriptor starter) {
  ::setsid();
  std::signal(SIGPIPE, SIG_IGN);
  const Descriptor nowhere(::open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(nowhere.get(), stream);
  try {
    TraceHolder holder(branches);
    send_frame(std::exchange(starter, {}).get(), "");
    holder.serve();
  } catch (const std::exception& error) {
    if (starter) send_frame(starter.get(), error.what());
  }
  ::_exit(0);
}

}  // namespace

pid_t start_trace_holder(const BranchRequest& branches) {
  if (connect_to_holder())
    throw Error("Intel PT is already on; --dump saves its trace, and --disable ends it");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot start a process");
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) hold_trace(branches, std::move(theirs));
  theirs = {};
  if (const std::string problem = receive_frame(ours.get()); !problem.empty()) throw Error(problem);
  return pid;
}

RunOutcome ask_trace_holder(const RunRequest& request, bool dumps, bool disables) {
  const Descriptor holder = connect_to_holder();
  if (!holder) throw Error("Intel PT is not on; --enable turns it on");
  std::optional<TraceFiles> files;
  const RunMetadata metadata = metadata_of(request);
  if (dumps) files.emplace(request, metadata);
  write_all(
      holder.get(),
      std::string(1, static_cast<char>((dumps ? kDumpOrder : 0) | (disables ? kDisableOrder : 0))),
      "to the holder of the trace");
  const FlowChoice choice = ffr::parse_choice(receive_frame(holder.get()));
  if (!files) return {};
  const std::string preamble = receive_frame(holder.get());
  const std::string maps = receive_frame(holder.get());
  files->add({choice, preamble, ""});
  for (std::string records; !(records = receive_frame(holder.get())).empty();)
    files->add({choice, preamble, records});
  Losses losses;
  return files->finish(metadata, maps, losses);
}

}  // namespace footfall
