// The kernel's tracepoints. perf.data and trace.dat carry the same description of their fields,
// whose places differ from one kernel to the next.
#pragma once

#include <unordered_map>
#include <vector>

#include "formats/perf/fields.h"
#include "formats/perf/system_call_names.h"
#include "model/event_fields.h"

namespace footfall::perf {

bool is_tracing_data(std::string_view head);

// A text that ends in a zero. Throws BadData.
std::string_view ended_text(Fields& fields);

class Tracepoints {
 public:
  // The parts of a description, in their order. Each throws BadData. The first gives the rest.
  Fields read_start(std::string_view bytes);
  void read_page_layout(Fields& fields);
  void read_formats(Fields& fields, std::string_view system = "ftrace");
  void read_systems(Fields& fields);

  // The text of an event's format file. Throws BadData.
  void add_format(std::string_view system, std::string_view text);

  bool has_switches() const { return has_switches_; }

  // Leaves the host, CPU and time of `out`. Throws BadData.
  void decode(std::string_view payload, std::string_view kernel_release, TimelineEvent& out);

  std::string version;
  bool is_swapped = false;
  uint32_t page_bytes = 0;
  uint32_t long_bytes = 8;       // the kernel's
  SystemCallNames system_calls;  // for raw_syscalls, whose events have only numbers

 private:
  struct Field {
    enum class Place : uint8_t { kInline, kAtOffset, kAtDistance };

    uint32_t offset = 0;
    uint32_t bytes = 0;  // 0 for all that remain
    Place place{};
  };

  struct Format {
    KernelEventClass meaning;
    std::vector<std::pair<FieldRole, Field>> bindings;
  };

  static std::optional<Field> find_field(std::string_view format, std::string_view name);
  uint64_t number_in(std::string_view payload, Field field) const;
  std::string_view text_in(std::string_view payload, Field field) const;

  std::unordered_map<uint64_t, Format> formats_;
  bool has_switches_ = false;
  std::string text_;
};

}  // namespace footfall::perf
