#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/environment.h"
#include "metadata/machine_costs.h"

namespace footfall {

// The processes that ran one program last, and ended with one status.
struct ProcessExits {
  std::string program;             // without its folder
  std::optional<int> exit_status;  // as a shell gives it; nothing if the end was not seen
  std::vector<uint32_t> pids;
};

// The time for which every thread of a recorded program was in a system call.
struct SystemTime {
  uint64_t ns = 0;
  double busy_threads = 1;  // the mean number that were in none, at other times
  // The program took data from a source that the recorder did not slow, so it may have waited less.
  bool has_outside_source = false;
};

// The MD5 of each source file, by its path. It is empty where two inputs disagree.
using SourceDigests = std::map<std::string, std::string>;

// What a report says about the run behind it. A text trace has almost none of this.
// Of a run that was watched in bursts. Both are 0 in a recording that lacks its end.
struct Bursts {
  uint64_t count = 0;
  double share = 0;  // of the run's work, by its predicted time
};

struct RunMetadata {
  std::string version;  // of the footfall that recorded
  std::vector<std::string> command;
  std::optional<int> exit_status;
  Environment environment;
  std::optional<Machine> machine;
  std::vector<std::string> selection;  // the options that chose a part, such as "--skip 1000"
  std::string build{};                 // a JSON object, from --build-dir; or empty
  std::vector<std::string> crashes{};  // of the program's descendants, as sentences
  std::optional<std::vector<ProcessExits>>
      exits{};  // of all its processes, where they were followed
  SourceDigests source_digests{};
  bool shows_credentials = false;  // --env all was given, so no command line is hidden
  // What recorded its instructions, if an engine did, and what cpuid told the program.
  std::string engine{};
  std::string isa{};
  std::vector<std::string> cpu_features{};  // where that was the host's own answer
  std::optional<SystemTime> system_time{};
  std::optional<MachineCosts> costs{};  // if the machine had been calibrated
  std::optional<Bursts> bursts{};

  // Takes in what holds for a whole report, from an input other than the first.
  void add_later_input(const RunMetadata& later);
};

// Of a run that is about to start, with the credentials in its command hidden. `environment` is a
// null-ended list like `environ`.
RunMetadata metadata_of_run(std::vector<std::string> command, const char* const* environment,
                            EnvironmentPolicy policy);

std::string_view footfall_version();

// As it stands in JSON reports.
std::string to_json(const RunMetadata& metadata);
// As it stands in .ffr files, with the keys that only footfall reads.
std::string to_stored_json(const RunMetadata& metadata);
std::string to_json(const Machine& machine);
// Hides the credentials that an earlier release's recording may have. Throws
// BadData.
RunMetadata parse_metadata(std::string_view json);

}  // namespace footfall
