// The reading end of the lanes: the per-thread ring buffers in shared memory to which a program
// writes its calls and regions (runtime/linux/lanes.h). Only one thread may use it.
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

  // Returns launch settings that pass this file to the program and preload the tracing library.
  Program::Launch launch();

  struct Drained {
    int64_t complete_until;
    uint64_t slots;
  };
  // Appends each lane's complete records to its element of `lanes`.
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
