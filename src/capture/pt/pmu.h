// The kernel's intel_pt PMU: what it says that the processor can do, and how to ask for that.
#pragma once

#include "formats/pt/perf_trace.h"

namespace footfall::pt {

struct RecordOptions {
  bool traces_kernel = true;
  bool traces_user = true;
  // As sptcmd counts these three: from 1, and 0 for none.
  std::optional<uint32_t> cyc;
  std::optional<uint32_t> mtc;
  std::optional<uint32_t> psb;
  bool has_no_ret_comp = false;
  bool has_no_branches = false;
  bool has_ptwrite = false;
  bool has_fup_on_ptwrite = false;
  bool has_power_events = false;
  std::optional<uint64_t> ring_bytes;  // if only the last of each CPU's are to be kept
  bool follows_all = false;
  bool enumerates = false;
};

class Pmu {
 public:
  Pmu();

  bool is_there() const { return type_.has_value(); }
  uint32_t type() const { return type_.value_or(0); }

  // The first is the event's config; the second is for PERF_EVENT_IOC_SET_FILTER, or empty. Each
  // throws an Error that says what the processor can do instead.
  static uint64_t config_for(const RecordOptions& options);
  static std::string filter_for(const FlowChoice& choice, const RecordOptions& options);

  RecorderSettings settings_for(uint64_t config) const;
  // The value of IA32_RTIT_CTL that the kernel makes of them.
  static uint64_t control_value(uint64_t config, const RecordOptions& options,
                                const std::string& filter);

  // As simple-pt's ptfeature prints it.
  std::string report() const;

 private:
  static uint64_t capability(const std::string& name);
  static uint64_t mask_of(const std::string& field);
  static uint64_t field(const std::string& name, uint64_t value, std::string_view option);
  static uint64_t period(const std::string& name, const std::string& legal, uint32_t number,
                         std::string_view option);

  std::optional<uint32_t> type_;
  Processor processor_;
};

}  // namespace footfall::pt
