#include "recorders/run.h"

#include <fmt/format.h>
#include <poll.h>
#include "base/recording_file.h"
#include "formats/perf/running_process.h"

namespace footfall {

void Run::start(Program::Launch launch, bool watches_children) {
  if (watches_children) children_.emplace();
  if (!request.attach()) program.adopt_orphans();
  launch.on_fork = [&, recorders = launch.on_fork] {
    if (children_ && !request.attach()) children_->watch_program(program.pid());
    if (recorders) recorders();
  };
  program.start(std::move(launch));
}

bool Run::goes_on() {
  program.take_signals();
  if (children_) children_->drain();
  if (program.status() || is_past_deadline()) return false;
  const std::optional<pid_t> attach = request.attach();
  return attach ? !program.is_interrupted() && is_running(*attach) : !program.is_out_of_time();
}

std::vector<int> Run::descriptors() const {
  std::vector<int> all = children_ ? children_->descriptors() : std::vector<int>();
  all.push_back(program.signal_fd());
  return all;
}

void Run::wait(int milliseconds) const {
  std::vector<pollfd> all;
  for (const int fd : descriptors()) all.push_back({fd, POLLIN, 0});
  ::poll(all.data(), all.size(), within_deadline(milliseconds));
}

void Run::set_deadline(std::optional<std::chrono::nanoseconds> length) {
  deadline_ = length ? std::optional(std::chrono::steady_clock::now() + *length) : std::nullopt;
}

int Run::within_deadline(int milliseconds) const {
  if (!deadline_) return milliseconds;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - std::chrono::steady_clock::now());
  return static_cast<int>(
      std::clamp<int64_t>(left.count(), 0, milliseconds < 0 ? INT32_MAX : milliseconds));
}

std::optional<std::vector<EndedProcess>> Run::end(std::string_view verb) {
  if (request.attach() || program.pid() <= 0) return std::nullopt;
  metadata.exit_status = program.status();
  if (!program.status() && is_past_deadline()) return std::nullopt;
  if (const size_t orphans = program.orphans(); orphans > 0)
    losses.add("still-running",
               fmt::format("a process outlived the program, and is {} only up to then", verb),
               orphans);
  return children_ ? children_->finish(program.status()) : std::nullopt;
}

void Run::note_interruption() {
  if (program.is_interrupted() && !request.attach())
    losses.add("interrupted", "the run was cut short by a signal");
}

int Run::wait_for_exit() {
  const int status = program.pid() > 0 ? program.wait() : 0;
  return request.counting ? status : metadata.exit_status.value_or(status);
}

std::vector<ProcessExits> group_exits(std::span<const EndedProcess> processes) {
  std::map<std::pair<std::string, std::optional<int>>, std::vector<uint32_t>> groups;
  for (const EndedProcess& process : processes) {
    std::vector<uint32_t>& pids = groups[{process.program, process.exit_status}];
    if (process.pid != 0) pids.push_back(process.pid);
  }
  std::vector<ProcessExits> exits;
  exits.reserve(groups.size());
  for (auto& [key, pids] : groups) exits.push_back({key.first, key.second, std::move(pids)});
  return exits;
}

RecordingFile::RecordingFile(const std::string& path, Catalog& catalog, const RunMetadata& metadata)
    : file_(create_recording(path)),
      writer_(catalog, to_stored_json(metadata),
              [this, path](std::string_view bytes) { write_all(file_.get(), bytes, path); }, {}) {}

void RecordingFile::finish(const RunMetadata& metadata, Losses& losses, RunOutcome& outcome) {
  writer_.finish(to_stored_json(metadata), losses);
  outcome.recorded_accesses = writer_.accesses();
  outcome.recorded_bytes += writer_.bytes_written();
  if (writer_.failure().empty()) return;
  losses.add("cut-file", writer_.failure() + "; the recording stops there");
  outcome.failed = true;
}

}  // namespace footfall
