// Reads and writes Intel PT data as perf records. footfall's own recordings use them too.
#pragma once

#include "formats/perf/header.h"
#include "formats/pt/trace.h"
#include "model/losses.h"

namespace footfall::pt {

class PerfTrace final : public perf::TraceSink {
 public:
  PerfTrace(std::string name, Losses& losses) : losses_(losses) { trace_.name = std::move(name); }

  void describe(perf::Fields fields) override;
  void begin_bytes(perf::Fields fields) override;
  void add_bytes(std::string_view bytes) override;
  void add(const perf::RecordHeader& header, perf::Fields fields,
           const perf::Stamp& stamp) override;

  // Reads whole records, including the trace data that follows some of them. Fills in `header`.
  void read_records(std::string_view preamble, std::string_view records, perf::Header& header);

  // Returns null if the records held no Intel PT trace.
  Trace* finish(const perf::Header& header);

 private:
  // The words of AUXTRACE_INFO.
  enum Setting : uint8_t {
    kPmuType,
    kTimeShift,
    kTimeMultiplier,
    kTimeZero,
    kHasTimeZero,
    kTscMask,
    kNoRetCompMask,
    kSwitchKind,
    kIsSnapshot,
    kIsPerCpu,
    kMtcMask,
    kMtcPeriodMask,
    kTicksNumerator,
    kTicksDenominator,
    kCycMask,
    kNominalRatio,
    kSettings
  };

  Stream& stream_of(uint32_t cpu, uint32_t tid);
  void add_switch_in(const perf::Stamp& stamp, uint32_t pid, uint32_t tid);
  void end_snapshot();
  void apply_header(const perf::Header& header);

  Losses& losses_;
  Trace trace_;
  bool is_intel_pt_ = false;
  bool is_arm_spe_ = false;
  std::array<uint64_t, kSettings> settings_{};
  std::map<uint32_t, Stream*> streams_;  // by CPU or thread
  uint64_t latest_time_ = 0;             // of the sideband
  Stream* receiving_ = nullptr;
  std::string snapshot_;
};

// The settings that a recorder stores in the preamble.
struct RecorderSettings {
  uint32_t pmu_type = 0;
  Clock clock;
  Processor processor;
  uint64_t tsc_mask = 0;  // these are bits of the event's config
  uint64_t no_ret_comp_mask = 0;
  uint64_t mtc_mask = 0;
  uint64_t mtc_period_mask = 0;
  uint64_t cyc_mask = 0;
};

// `attributes` are a perf_event_attr's bytes. `build_ids` are in hexadecimal, by path.
std::string preamble_of(std::string_view attributes, const RecorderSettings& settings,
                        const std::map<std::string, std::string>& build_ids);
// `reference_ticks` is the time stamp counter's value when the bytes are taken.
void append_trace_record(std::string& records, uint32_t cpu, uint64_t offset,
                         uint64_t reference_ticks, std::string_view bytes);

}  // namespace footfall::pt
