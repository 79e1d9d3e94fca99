// Turns perf's records, live or from a file, into samples with threads, stacks and counters.
#pragma once

#include <map>
#include <unordered_map>

#include "formats/perf/data_map.h"
#include "formats/perf/stack_builder.h"
#include "model/stack_text.h"

namespace footfall {

// What only footfall's own sampler knows of its events.
struct LiveEvents {
  // Events after the first are sampled separately, and are reported as the first event's counters.
  bool samples_counters = false;
  // A thread that was made while attaching may have events of its own and inherited ones.
  bool may_repeat_threads = false;
};

class SampleDecoder final : public perf::RecordSink {
 public:
  SampleDecoder(const perf::Header& header, std::optional<LiveEvents> live,
                const BinaryPlaces& places, SampleCatalog& catalog, SampleSink& sink,
                Losses& losses)
      : header_(header),
        live_(live),
        catalog_(catalog),
        sink_(sink),
        losses_(losses),
        code_(header, live.has_value(), places, catalog, losses),
        data_(header, code_, catalog),
        stacks_(header, code_) {}

  void sample(const perf::SampleRecord& record) override;
  std::string_view latest_stack(bool is_of_wait) override;
  void deferred_callchain(uint64_t cookie, perf::Words callchain) override;
  void map(const perf::Mapping& mapping) override;
  void map_data(const perf::Mapping& mapping) override { data_.map(mapping, false); }
  void name(uint32_t pid, uint32_t tid, std::string_view name, bool is_exec) override;
  void fork(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid) override;
  void exit(uint32_t pid, uint32_t tid) override;

  // Call this after the last record. `totals` has the final counts of the live events: the sampled
  // event first, and then its counters.
  void finish(std::span<const uint64_t> totals = {});

 private:
  struct Thread {
    std::string name;
    std::optional<uint32_t> id;
    uint32_t pid = 0;
    std::map<uint64_t, uint64_t> readings;                       // the last, by event id
    std::map<std::pair<size_t, uint32_t>, uint64_t> chosen_ids;  // by event and CPU
  };

  struct Waiting {
    Sample sample;
    std::vector<uint64_t> counters;
    StackBuilder::Stack stack;
  };

  uint32_t event_id(size_t event, std::span<const perf::SampleRecord::Reading> readings);
  std::string name_of(size_t event) const;
  void read_counters(const perf::SampleRecord& record, Thread& thread, Sample& sample);
  void add_unsampled(std::span<const uint64_t> totals);
  void emit(Sample sample, const StackBuilder::Stack& stack);

  const perf::Header& header_;
  std::optional<LiveEvents> live_;
  SampleCatalog& catalog_;
  SampleSink& sink_;
  Losses& losses_;
  CodeMap code_;
  DataMap data_;
  StackBuilder stacks_;
  std::vector<std::optional<uint32_t>> event_ids_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::map<uint64_t, uint64_t> shared_readings_;  // of events that are not inherited
  std::multimap<uint64_t, Waiting> waiting_;      // by cookie
  std::vector<uint64_t> counters_;
  StackBuilder::Stack stack_;
  StackId latest_stack_ = 0;
  StackTexts sample_texts_{catalog_, StackTexts::Purpose::kSamples};
  StackTexts wait_texts_{catalog_, StackTexts::Purpose::kWaits};
  Sample sum_;  // the total weight and the latest time
  std::array<uint64_t, kMaxSampleCounters> counter_sums_{};
  uint64_t stacks_beyond_copy_ = 0;
  uint64_t lost_stacks_ = 0;
};

}  // namespace footfall
