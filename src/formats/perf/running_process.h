// Reads from /proc what perf's records would have said of a process that is already running.
#pragma once

#include <sys/types.h>

#include "formats/perf/records.h"

namespace footfall {

// Both return an empty list once the process has gone.
std::vector<pid_t> threads_of(pid_t pid);
std::vector<std::string> command_of(pid_t pid);

// Returns the last number on the line of /proc/PID/status that starts with `key`.
std::optional<pid_t> status_number(pid_t pid, std::string_view key);

// Returns false once all the threads have exited, even if the process has not been reaped.
bool is_running(pid_t pid);

// Gives `sink` the process's thread names and executable mappings.
void describe_process(pid_t pid, perf::RecordSink& sink);

}  // namespace footfall
