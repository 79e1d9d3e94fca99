#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/abilities.h"

namespace footfall {

// Tries each use of perf_event_open on the calling thread. Nothing of the machine's is changed.
std::vector<Capability> probe_perf_events();

// Each is opened and counted, but for those of libpfm4, which run to thousands.
EventCatalog list_events();

// Counts one event around a short sleep and some work.
struct EventTrial {
  bool is_counted = false;
  uint64_t value = 0;
  std::string note;
  bool is_read_in_user_space = false;
};
EventTrial try_event(const std::string& name);

}  // namespace footfall
