// Puts the kernel's records in the order of time, and decodes them. Each CPU has its own ring, so a
// sample may come long before the mapping that it needs.
#pragma once

#include "formats/perf/header.h"
#include "formats/perf/scheduling.h"
#include "model/losses.h"

namespace footfall::perf {

class RecordStream {
 public:
  RecordStream(const Header& header, bool is_swapped, RecordSink& sink,
               Scheduling* scheduling = nullptr, TraceSink* trace = nullptr)
      : header_(header),
        is_swapped_(is_swapped),
        sink_(sink),
        scheduling_(scheduling),
        trace_(trace) {}

  // A whole record. `offset` is its place, for messages.
  void add(std::string_view record, uint64_t offset);
  // Every ring has been emptied once more, so nothing older than the round before can still come.
  void end_round();
  // `lost` is what the events themselves say of that, if they have been asked.
  void finish(const std::string& name, uint64_t lost, Losses& losses);

 private:
  struct Queued {
    uint64_t time;
    uint64_t at;  // in bytes_
    uint64_t offset;
    uint16_t size;
    bool starts_gap;  // in place of a record of a loss, which comes only after that
    uint32_t event;
  };

  size_t event_of(uint32_t type, Words words) const;
  uint32_t cpu_of(const Queued& queued);
  void queue_gap();
  void deliver_until(uint64_t time);
  void deliver(const Queued& queued);
  void note_damage(uint64_t offset, const BadData& error);

  const Header& header_;
  bool is_swapped_;
  RecordSink& sink_;
  Scheduling* scheduling_;
  TraceSink* trace_;
  std::vector<Queued> queue_;
  std::string bytes_;
  std::string spare_bytes_;
  uint64_t latest_time_ = 0;
  uint64_t safe_time_ = 0;
  SampleRecord sample_;

  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;
  uint64_t throttles_ = 0;
  uint64_t damaged_ = 0;
  std::string first_damage_;
};

}  // namespace footfall::perf
