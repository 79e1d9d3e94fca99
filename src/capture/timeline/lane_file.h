// footfall's end of the lanes in which a program leaves its calls and regions
// (runtime/linux/lanes.h). It belongs to one thread.
#pragma once

#include "capture/launch/memory_file.h"
#include "model/losses.h"
#include "runtime/linux/lanes.h"

namespace footfall {

class LaneFile {
 public:
  using Slots = std::vector<runtime::LaneSlot>;

  LaneFile();
  ~LaneFile();

  // What leads a program to it, and preloads the library that hears its calls.
  Program::Launch launch();

  struct Drained {
    int64_t complete_until;
    uint64_t slots;
  };
  // Adds each lane's whole records to its list.
  Drained drain(std::vector<Slots>& lanes, int64_t now_ns);

  void note_losses(Losses& losses) const;

 private:
  struct Lane {
    const runtime::LaneSlot* slots;
    uint64_t head = 0;  // as it was last seen
    int64_t complete_until = 0;
  };

  size_t room_;
  MemoryFile file_;
  runtime::LaneTable* table_;
  Descriptor library_;
  std::vector<Lane> lanes_;
  int64_t last_drain_ = 0;
  uint64_t overwritten_ = 0;
};

}  // namespace footfall
