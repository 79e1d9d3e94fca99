// The chunks of a timeline, written and read side by side.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "model/timeline.h"

namespace footfall::ffr {

class ChunkQueue;

// It takes one host's events, with every function named.
class TimelineWriter : public TimelineSink {
 public:
  virtual void finish() = 0;
};

std::unique_ptr<TimelineWriter> make_timeline_writer(ChunkQueue& queue, uint64_t chunk_nanoseconds);

// Where chunks are missing or damaged, the sink gets a gap.
class TimelineChunkReader {
 public:
  explicit TimelineChunkReader(TimelineSink& sink);

  // Throws BadData.
  void read(std::span<const std::string_view> sections);

 private:
  void give(const TimelineEvent& event);
  void bridge_gap(int64_t until);

  TimelineSink& sink_;
  uint32_t host_;
  uint64_t next_chunk_ = 0;
  std::optional<int64_t> now_;
  std::map<uint32_t, uint32_t> open_gaps_;  // by CPU
  std::map<std::pair<std::string, std::string>, uint64_t> functions_;
};

}  // namespace footfall::ffr
