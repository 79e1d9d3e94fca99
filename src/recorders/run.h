#pragma once

#include "capture/perf/child_watcher.h"
#include "formats/ffr/writer.h"
#include "recorders/request.h"

namespace footfall {

// What every recorder needs of one run: the program, the signals, and how its processes ended. A
// process makes at most one of these, before any thread: see Program.
class Run {
 public:
  // Throws LaunchError if there is no such program.
  explicit Run(RunRequest asked)
      : request(std::move(asked)), metadata(metadata_of(request)), program(request.command) {}

  // Starts the program natively. It may be started again once it has ended.
  void start(Program::Launch launch, bool watches_children = true);

  // Takes the signals, and follows the children. Returns false once the recording should end.
  bool goes_on();
  // Call goes_on() whenever one of these descriptors is ready. wait() waits for nothing else.
  std::vector<int> descriptors() const;
  void wait(int milliseconds) const;
  // From now on, goes_on() also returns false after so long.
  void set_deadline(std::optional<std::chrono::nanoseconds> length);
  bool is_past_deadline() const {
    return deadline_ && std::chrono::steady_clock::now() >= *deadline_;
  }
  // A timeout as for poll(), which is over by the deadline.
  int within_deadline(int milliseconds) const;

  // Call it when a native run has ended. Returns its processes, if they could be watched. `verb`
  // says what was done to one that is still running, such as "recorded".
  std::optional<std::vector<EndedProcess>> end(std::string_view verb);
  void note_interruption();

  // The status to exit with. An interrupted program that has not ended is waited for.
  int wait_for_exit();

  const RunRequest request;
  RunMetadata metadata;
  Program program;
  Losses losses;

 private:
  std::optional<ChildWatcher> children_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

// Groups the processes by program and status.
std::vector<ProcessExits> group_exits(std::span<const EndedProcess> processes);

// A new .ffr file.
class RecordingFile {
 public:
  RecordingFile(const std::string& path, Catalog& catalog, const RunMetadata& metadata);

  ffr::Writer& writer() { return writer_; }
  // Ends the file, and says in `losses` and `outcome` how that went.
  void finish(const RunMetadata& metadata, Losses& losses, RunOutcome& outcome);

 private:
  Descriptor file_;
  ffr::Writer writer_;
};

}  // namespace footfall
