// Decodes the lanes' records into region events, and calls and returns of named functions.
#pragma once

#include <map>

#include "capture/timeline/lane_file.h"
#include "capture/timeline/stream_merger.h"
#include "symbols/binary_finder.h"

namespace footfall {

// Holds the state that the streams of all lanes share.
class LaneDecoder {
 public:
  // `has_kernel` says whether the kernel's events supply the threads' names.
  LaneDecoder(StreamMerger& merger, Catalog& catalog, BinaryPlaces places, bool has_kernel,
              Losses& losses);
  ~LaneDecoder();

  // Queues the lanes' records, which all predate `now_ns`. Adds a stream for each new lane.
  void append(std::vector<LaneFile::Slots>& lanes, int64_t now_ns,
              std::vector<EventStream*>& streams);
  void note_waits();

 private:
  class LaneStream;

  using Functions = std::map<std::pair<std::string, std::string>, uint64_t>;  // by name and module

  Module* find_module(const Binary& binary, std::optional<uint32_t> pid);
  const Functions::value_type& function_at(const Binary& binary, Module* module, uint64_t address);

  StreamMerger& merger_;
  Catalog& catalog_;
  BinaryFinder finder_;
  bool has_kernel_;
  Losses& losses_;
  std::vector<std::unique_ptr<LaneStream>> streams_;
  std::map<Binary, Module*> modules_;
  Functions functions_;
  std::map<Functions::key_type, std::string> first_files_;
  int64_t appended_at_ = 0;
  uint64_t waited_ns_ = 0;
};

}  // namespace footfall
