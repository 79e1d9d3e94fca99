// What an engine is asked to do: run a program, and give what it does to a consumer.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "capture/engine/program_isa.h"
#include "capture/engine/system_time_meter.h"
#include "capture/launch/program.h"
#include "model/execution.h"
#include "model/losses.h"
#include "selection/watch_plan.h"

namespace footfall {

// The simulated counts so far of an image's running thread, by the events' names.
using CountReader = std::function<std::vector<std::optional<uint64_t>>(
    ExecutionSink& image, const std::vector<std::string>& events)>;

struct CaptureOptions {
  std::vector<std::string> search_paths;  // for separate debug files
  // Once this says so, the program is ended and counts as a success.
  std::function<bool()> has_enough;
  // Called several times a second. Says whether a line of progress is on the terminal.
  std::function<bool()> tick;
  // Tells the user why footfall is still waiting.
  std::function<void(const std::string&)> notify;
  CountReader read_counts;  // empty if nothing is simulated
  bool is_branch_trace = false;
  bool wants_places = false;  // of every instruction
  // Gives a process's command line as it may be stored.
  std::function<std::vector<std::string>(std::vector<std::string>)> storable_command;
  ProgramIsa isa = ProgramIsa::kHost;
  // The program is not told of the vDSO, because its code is in no file that a decoder could read.
  bool hides_vdso = false;
  // The rest are for the native engine. It attaches to this process, and runs the program beside
  // it.
  std::optional<pid_t> attach{};
  // Called before the start, and then often.
  std::function<Watching()> watching{};
  bool may_run_natively = false;  // once a sink wants no more records
};

struct CaptureResult {
  // Nothing if the program is still running: it was interrupted and did not end.
  std::optional<int> exit_status;
  // The recorder could not run the program to its end. The losses say why.
  bool failed = false;
  std::vector<std::string> crashes{};  // of the program's descendants, as sentences
  std::vector<EndedProcess> processes{};
  MeasuredSystemTime system_time{};
};

// It returns when the program and its descendants have ended, or have been left to run on untraced.
using Engine = CaptureResult (*)(Program& program, const CaptureOptions& options, Catalog& catalog,
                                 ExecutionConsumer& consumer, Losses& losses);

}  // namespace footfall
