// Traces only the program's context switches, with perf events that need no privileges.
#pragma once

#include "base/descriptor.h"
#include "capture/perf/ring.h"
#include "capture/timeline/kernel_tracer.h"
#include "formats/perf/scheduling.h"

namespace footfall {

class SwitchRecords final : public KernelTracer {
 public:
  // Throws an Error with the reason if the events are unavailable.
  SwitchRecords();

  void drain(std::span<std::string> rings) override;
  size_t ring_count() const override { return rings_.size(); }
  void stop(bool have_all_ended) override;
  std::vector<std::unique_ptr<RingStream>> make_streams(StreamMerger& merger,
                                                        Losses& losses) override {
    return streams_into(merger, losses);
  }
  std::vector<std::unique_ptr<RingStream>> streams_into(TimelineSink& sink, Losses& losses);
  SwitchRecords* switch_records() override { return this; }

  const perf::Header& header() const { return header_; }

  using Observer = std::function<void(std::string_view records)>;
  Observer on_drained;  // It gets each ring's new records, on the thread that drains them.
  Observer on_decoded;  // It gets one record at a time, in the order of time.

 private:
  bool map_rings(size_t bytes);

  std::vector<int> cpus_ = online_cpus();
  std::vector<Descriptor> files_;
  std::vector<std::unique_ptr<Ring>> rings_;
  perf::Header header_;
  std::optional<perf::Scheduling> scheduling_;
  std::map<uint32_t, std::string> starting_;  // names by pid, from an exec to its first mapping
};

}  // namespace footfall
