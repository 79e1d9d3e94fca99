// Records Intel PT through perf_event_open, as the records that perf would write to a pipe.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "capture/pt/pmu.h"

namespace footfall::pt {

class Recorder {
 public:
  // Is given whole records, a few MiB at most.
  using Take = std::function<void(std::string_view records)>;

  // Throws an Error unless the processor can do all that is asked.
  Recorder(const Pmu& pmu, const RecordOptions& options, const FlowChoice& choice);
  ~Recorder();

  // That process and its descendants, from its next exec on; or with `follows_all`, every CPU from
  // now on.
  void open(pid_t pid);
  const std::string& preamble() const { return preamble_; }
  // The event's settings, and the register's value that follows from them.
  std::string describe() const;

  // Returns when a buffer is filling, one of `others` is readable, or the time has passed.
  void wait(const std::vector<int>& others, int milliseconds) const;
  // What has come, but for the traces in rings.
  void drain(const Take& take);
  // How often a buffer has been full.
  size_t gaps() const;
  // Switches the trace only; the sideband goes on.
  void set_enabled(bool is_enabled);
  // While it is disabled. Returns how many have wrapped.
  size_t copy_rings(const Take& take) const;

  // What the kernel would have said of every process that is already running. Returns the lines of
  // simple-pt's PREFIX.maps.
  static std::string enumerate(const Take& take);

 private:
  class Cpu;

  bool open_all(pid_t pid, size_t trace_bytes);
  void open_sideband(pid_t pid, Cpu& cpu);
  static void drain_trace(Cpu& cpu, const Take& take);

  RecordOptions options_;
  uint64_t config_;
  std::string filter_;
  RecorderSettings settings_;
  bool asks_build_ids_ = true;
  bool is_enabled_ = true;
  std::vector<std::unique_ptr<Cpu>> cpus_;
  std::string preamble_;
};

}  // namespace footfall::pt
