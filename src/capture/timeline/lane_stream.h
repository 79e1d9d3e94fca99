// From a lane's records to calls of named functions, and regions.
#pragma once

#include <map>

#include "capture/timeline/lane_file.h"
#include "capture/timeline/stream_merger.h"
#include "symbols/binary_finder.h"

namespace footfall {

// What the streams of all lanes share.
class LaneDecoder {
 public:
  // `has_kernel` says whether other events name the threads.
  LaneDecoder(StreamMerger& merger, Catalog& catalog, BinaryPlaces places, bool has_kernel,
              Losses& losses);
  ~LaneDecoder();

  // Makes a stream for each lane that is new. Every record is from before `now_ns`.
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
