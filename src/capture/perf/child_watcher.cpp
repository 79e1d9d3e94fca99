#include "capture/perf/child_watcher.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

#include "capture/perf/ring.h"
#include "formats/perf/records.h"

namespace footfall {

namespace {

constexpr size_t kForkRingPages = 2;

// The kernel's struct pidfd_info, which the headers of older systems lack.
struct PidfdInfo {
  static constexpr uint64_t kHasExit = 1 << 3;

  uint64_t mask = kHasExit;
  uint64_t cgroup = 0;
  std::array<uint32_t, 11> ids{};
  int32_t wait_status = 0;
};

std::optional<int> exit_status_of(const Descriptor& pidfd) {
  PidfdInfo info;
  if (::ioctl(pidfd.get(), _IOWR(0xFF, 11, PidfdInfo), &info) != 0 ||
      (info.mask & PidfdInfo::kHasExit) == 0)
    return std::nullopt;
  const int status = info.wait_status;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Descriptor open_fork_event(pid_t pid) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.task = attributes.comm = attributes.watermark = 1;
  attributes.wakeup_watermark = 1;
  return Descriptor(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

struct ProcessState {
  std::string name;
  bool has_reaped_children = false;
};

// Every process causes page faults, so a parent that has reaped a child has some of its children's.
std::optional<ProcessState> state_of(pid_t pid) {
  constexpr int kFieldsBeforeChildFaults = 8;
  std::ifstream file(fmt::format("/proc/{}/stat", pid));
  std::string line;
  if (!std::getline(file, line, '\0') || line.rfind(')') == line.npos) return std::nullopt;
  const size_t name_start = line.find('(') + 1;
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  for (int i = 0; i <= kFieldsBeforeChildFaults; ++i) fields >> field;
  return ProcessState{line.substr(name_start, line.rfind(')') - name_start), field != "0"};
}

}  // namespace

struct ChildWatcher::Process {
  Process(pid_t id, std::string program, Descriptor file)
      : pid(id), name(std::move(program)), pidfd(std::move(file)) {}

  pid_t pid;
  std::string name;
  Descriptor pidfd;
  Descriptor event;
  std::optional<Ring> ring;
};

ChildWatcher::ChildWatcher() = default;
ChildWatcher::~ChildWatcher() = default;

void ChildWatcher::watch_program(pid_t pid) { program_ = watch(pid, "") ? pid : -1; }

// Returns whether the forks of that process are reported from now on.
bool ChildWatcher::watch(pid_t pid, const std::string& parent_name) {
  if (running_.contains(pid)) return true;
  Descriptor pidfd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  if (!pidfd) {
    ended_.push_back({static_cast<uint32_t>(pid), parent_name, std::nullopt});
    return false;
  }
  Process& process =
      *(running_[pid] = std::make_unique<Process>(pid, parent_name, std::move(pidfd)));
  process.event = open_fork_event(pid);
  if (process.event && !process.ring.emplace(process.event.get(), kForkRingPages * ::getpagesize()))
    process.ring.reset();

  // The process may have forked, or run another program, before its event was opened.
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", pid));
  for (pid_t child = 0; children >> child;) watch(child, process.name);
  const std::optional<ProcessState> state = state_of(pid);
  if (state) process.name = state->name;
  if (state && state->has_reaped_children) ended_.push_back({0, process.name, std::nullopt});
  return process.ring.has_value();
}

void ChildWatcher::read_records(Process& process) {
  std::string records;
  if (process.ring) process.ring->drain(records);
  for (std::string_view rest = records; !rest.empty();) {
    perf::Fields start(rest, false);
    const perf::RecordHeader header(start);
    perf::Fields fields(rest.substr(0, header.size).substr(perf::RecordHeader::kBytes), false);
    rest.remove_prefix(header.size);
    const auto pid = static_cast<pid_t>(fields.u32());
    fields.u32();
    if (header.type == PERF_RECORD_FORK && pid != process.pid) watch(pid, process.name);
    if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0)
      process.name = fields.last_text();
    if (header.type == PERF_RECORD_LOST) ended_.push_back({0, process.name, std::nullopt});
  }
}

std::vector<int> ChildWatcher::descriptors() const {
  std::vector<int> all;
  for (const auto& [pid, process] : running_) {
    if (process->ring) all.push_back(process->event.get());
  }
  return all;
}

void ChildWatcher::drain() {
  for (auto entry = running_.begin(); entry != running_.end();) {
    Process& process = *entry->second;
    // The event hangs up when its thread ends, so no record comes after this look at the ring.
    pollfd event{process.event.get(), 0, 0};
    const bool has_ended = !process.ring || ::poll(&event, 1, 0) > 0;
    read_records(process);
    if (has_ended) {
      process.ring.reset();
      process.event = {};
    }
    const bool is_reaped = has_ended && !state_of(process.pid);
    if (is_reaped) {
      ended_.push_back(
          {static_cast<uint32_t>(process.pid), process.name, exit_status_of(process.pidfd)});
    }
    entry = is_reaped ? running_.erase(entry) : std::next(entry);
  }
}

std::optional<std::vector<EndedProcess>> ChildWatcher::finish(std::optional<int> program_status) {
  if (program_ < 0) return std::nullopt;
  drain();
  for (const auto& [pid, process] : running_)
    ended_.push_back({static_cast<uint32_t>(pid), process->name, exit_status_of(process->pidfd)});
  running_.clear();
  for (EndedProcess& process : ended_) {
    if (process.pid == static_cast<uint32_t>(program_)) process.exit_status = program_status;
  }
  return std::move(ended_);
}

}  // namespace footfall
