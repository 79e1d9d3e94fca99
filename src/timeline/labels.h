// How a timeline's rows are named and ordered.
#pragma once

#include "timeline/report.h"

namespace footfall {

// Labels start with the host's name if there are several hosts.
std::string thread_label(const TimelineReport& timeline, uint32_t row);
std::string cpu_label(const TimelineReport& timeline, uint32_t row);

// Lists only active threads: those with user events first, and then by time on a CPU.
std::vector<uint32_t> threads_in_order(const TimelineReport& timeline);
std::vector<uint32_t> cpus_in_order(const TimelineReport& timeline);
std::vector<const TimelineFunction*> longest_first(const std::vector<TimelineFunction>& functions);
std::vector<std::pair<WaitCause, uint64_t>> waits_in_order(const TimelineFunction& function);

}  // namespace footfall
