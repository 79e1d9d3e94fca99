// What the kernel would have said of a process, had it been watched from its start.
#pragma once

#include <sys/types.h>

#include "formats/perf/records.h"

namespace footfall {

// Each is empty once the process has gone.
std::vector<pid_t> threads_of(pid_t pid);
std::vector<std::string> command_of(pid_t pid);

// The last number on that line of its status file.
std::optional<pid_t> status_number(pid_t pid, std::string_view key);

// Not if all its threads have ended, even if nobody has waited for it.
bool is_running(pid_t pid);

// Its threads' names, and its code.
void describe_process(pid_t pid, perf::RecordSink& sink);

}  // namespace footfall
