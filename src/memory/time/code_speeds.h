#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <span>

#include "model/code_sample.h"

namespace footfall {

// The time of some work without its misses. The sums are whole numbers, so their order is free.
struct CodeSpeed {
  uint64_t work = 0;  // as in SampledBlock
  uint64_t picoseconds = 0;

  void add(const CodeSpeed& more) {
    work += more.work;
    picoseconds += more.picoseconds;
  }
  double ns_for(uint64_t other_work) const {
    return static_cast<double>(picoseconds) / 1000 * static_cast<double>(other_work) /
           static_cast<double>(work);
  }
};

using FunctionSpeeds = std::map<FunctionId, CodeSpeed>;

// The speeds of one process image's sampled blocks.
class BlockSpeeds {
 public:
  // `times` has the nanoseconds of each of the blocks.
  void add(std::span<const SampledBlock> blocks, std::span<const double> times);

  // Blocks are not sampled evenly, so each gets its weight in the whole execution.
  void add_to(FunctionSpeeds& functions, std::span<const BlockWeight> weights) const;

 private:
  struct Sampled {
    FunctionId function{};
    uint64_t work = 0;
    double ns = 0;
  };

  boost::unordered_flat_map<uint64_t, Sampled> blocks_;  // by address
};

}  // namespace footfall
