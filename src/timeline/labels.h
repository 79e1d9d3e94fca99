// How a timeline's rows are named and ordered.
#pragma once

#include "timeline/report.h"

namespace footfall {

// Labels start with the host's name if there are several hosts.
std::string thread_label(const TimelineReport& timeline, uint32_t row);
std::string cpu_label(const TimelineReport& timeline, uint32_t row);

// The user's own function in a stack, or else its innermost frame, as "solve (app.c:12)".
std::string stack_label(const TimelineReport& timeline, uint32_t stack);
// The same for a wait; one with no stack goes by its threads' name.
std::string wait_label(const TimelineReport& timeline, const Wait& wait);
// A length of time, or "0".
std::string time_label(uint64_t nanoseconds);

// Lists only active threads: those with user events first, and then by time on a CPU.
std::vector<uint32_t> threads_in_order(const TimelineReport& timeline);
std::vector<uint32_t> cpus_in_order(const TimelineReport& timeline);
std::vector<const TimelineFunction*> longest_first(const std::vector<TimelineFunction>& functions);
std::vector<std::pair<WaitCause, uint64_t>> waits_in_order(const TimelineFunction& function);

}  // namespace footfall
