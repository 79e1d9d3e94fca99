#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "model/code_sample.h"

namespace footfall {

// Chooses where one process image's samples of code begin. Every few thousand instructions comes a
// tick, which shows what block is running. Some ticks begin a sample because it is their turn, and
// others because their block has been sampled too little. So a short loop that takes much of the
// time is not missed. The choice depends only on the execution.
class SampleSchedule {
 public:
  // The next tick comes with the block that uses up either of these. Neither is 0 or above 2^14.
  uint64_t instructions_left() const { return interval_ - instructions_; }
  uint64_t accesses_left() const { return interval_ / 2 - accesses_; }

  // Takes counted work that ends with the block at that address, and has no earlier tick. Returns
  // whether a sample should begin.
  bool advance(uint64_t instructions, uint64_t accesses, uint64_t block);
  void note(const CodeSample& sample);

  std::vector<BlockWeight> weights() const;

 private:
  struct Seen {
    uint64_t work = 0;
    uint32_t ticks = 0;
    uint32_t samples = 0;
    uint64_t last_sample = 0;
  };

  static constexpr uint64_t kLeastInterval = 4096;

  boost::unordered_flat_map<uint64_t, Seen> blocks_;  // by address
  uint64_t interval_ = kLeastInterval;
  uint64_t instructions_ = 0;
  uint64_t accesses_ = 0;
  uint64_t ticks_ = 0;
  uint64_t next_turn_ = 1;
  uint64_t samples_ = 0;
};

}  // namespace footfall
