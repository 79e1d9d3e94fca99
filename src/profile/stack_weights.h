// Sums samples by event, thread and stack. The work could be partitioned by any of the three.
#pragma once

#include <optional>

#include "model/samples.h"
#include "profile/access_counter.h"

namespace footfall {

// The samples of the event that was chosen.
struct StackWeights {
  struct Row {
    uint32_t thread = 0;
    StackId stack = 0;
    uint64_t samples = 0;
    uint64_t weight = 0;
  };

  struct EventTotal {
    std::string name;
    std::string unit;
    uint64_t samples = 0;
    uint64_t weight = 0;
    std::optional<uint64_t> latency{};  // if its samples have accesses
  };

  std::span<const uint64_t> counters_of(size_t row) const {
    return std::span(counts).subspan(row * event.counters.size(), event.counters.size());
  }

  std::vector<EventTotal> all_events;
  SampledEvent event;
  std::vector<Row> rows;
  std::vector<uint64_t> counts;
  std::vector<AccessRow> accesses;
  // Of all events, since loads and stores are often two. Empty if no sample is a HITM.
  std::vector<ContentionRow> contention;
};

class StackCounter final : public SampleSink {
 public:
  struct Options {
    std::optional<uint64_t> pid;
    std::optional<uint64_t> tid;
    bool keeps_order = false;  // a row is then a thread's consecutive samples with one stack
  };

  StackCounter(const SampleCatalog& catalog, Options options);
  ~StackCounter() override;

  void add(const Sample& sample) override;

  // The total weight so far of each event. Trailing events with no samples may be missing.
  std::vector<uint64_t> weights() const;

  // `wanted` is an event, with or without its PMU and modifiers, or a counter to weigh by. The
  // default is the first event that has samples. Throws Error if there is no such thing.
  StackWeights choose(const std::optional<std::string>& wanted) const;

 private:
  struct Table;

  const SampleCatalog& catalog_;
  Options options_;
  std::vector<Table> tables_;  // by event
};

}  // namespace footfall
