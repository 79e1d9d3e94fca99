// What a profile says of itself: its events, its machine and its binaries. A file has most of this
// after its records, and a pipe among them.
#pragma once

#include <map>
#include <unordered_map>

#include "formats/perf/records.h"
#include "formats/perf/tracepoints.h"

namespace footfall::perf {

class Header {
 public:
  void add_event(Event event);
  void add_id(size_t event, uint64_t id);
  const std::vector<Event>& events() const { return events_; }
  std::optional<size_t> event_with(uint64_t id) const;

  // Each throws BadData.
  void read_feature(uint64_t feature, Fields fields);
  void read_build_id(Fields fields, uint16_t misc);
  void read_event_update(Fields fields);
  void read_tracepoints(std::string_view bytes);
  void read_thread_map(Fields fields);

  // Whether it follows CPUs, and not threads.
  bool is_system_wide() const;

  // Empty where it is not known.
  std::string host;
  std::string kernel_release;
  std::string architecture;
  std::string cpu;
  std::string cpu_id;  // as "GenuineIntel,6,78,3"
  uint32_t cores = 0;
  uint64_t memory_bytes = 0;
  std::vector<std::string> command;                           // perf's own
  std::map<std::string, std::string, std::less<>> build_ids;  // by path
  bool has_side_files = false;                                // as from perf record --threads
  std::optional<bool> follows_any_thread;
  Tracepoints tracepoints;

 private:
  void read_event_names(Fields fields);

  std::vector<Event> events_;
  std::unordered_map<uint64_t, size_t> by_id_;
};

}  // namespace footfall::perf
