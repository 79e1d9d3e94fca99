// The key=value configuration of MemSysExplorer's profiler.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/input.h"

namespace footfall::memsys {

// The defaults are the profiler's own, for a key that the file leaves out.
struct Config {
  uint64_t cache_line_size = 64;
  uint64_t hll_bits = 4;         // of the whole run's estimate
  uint64_t sample_hll_bits = 4;  // of each window's
  uint64_t sample_window_refs = 1000;
  uint64_t max_mem_refs = 8192;  // the size of a buffer there, which changes no result
  bool enable_trace = true;
  bool wss_stat_tracking = true;  // whether there is a time series
  bool wss_exact_tracking = true;
  bool wss_hll_tracking = true;
  bool enable_instruction_threshold = false;
  uint64_t instruction_threshold = 100'000'000;
  std::string pb_trace_output = "memtrace";
  std::string pb_timeseries_output = "timeseries";

  bool operator==(const Config&) const = default;
};

// Warns of lines that set nothing, and of keys that are unknown or set twice. Throws for a value
// that its key cannot have, since a run with another would give wrong numbers.
Config read_config(Input& input, const std::function<void(const std::string&)>& warn);

}  // namespace footfall::memsys
