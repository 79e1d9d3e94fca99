// Runs a sample of code on a plain out-of-order core twice at once: with its misses, and as if
// every access hit. The difference is the stall. docs/time.md describes the core.
#pragma once

#include <span>

#include "memory/core/config.h"
#include "model/code_sample.h"

namespace footfall {

// A miss in a cache or the TLB, with what it would cost by itself.
struct SampledMiss {
  uint32_t touch = 0;    // its position in the sample
  uint32_t row = 0;      // It tells the caller whose miss it is.
  uint8_t supplier = 0;  // the level, with memory after the last
  bool is_stream = false;
  float latency_ns = 0;   // beyond that of a hit
  float transfer_ns = 0;  // for how long it keeps its supplier busy
  float walk_ns = 0;      // and the page walker
  float estimate_ns = 0;

  // The core model sets these.
  bool is_measured = false;
  bool is_prefetched = false;  // by the program itself, and early enough
  double stall_ns = 0;
};

class CoreModel {
 public:
  explicit CoreModel(const MemoryConfig& config);

  // Returns the time of each block if there were no misses.
  std::vector<double> run(const CodeSample& sample, std::span<SampledMiss> misses) const;

 private:
  class Run;

  enum Unit : uint8_t {
    kAnyUnit,
    kLoadUnit,
    kStoreUnit,
    kVectorUnit,
    kMultiplier,
    kDivider,
    kJumpUnit,
    kUnits
  };
  struct Timing {
    float latency_ns = 0;
    Unit unit = kAnyUnit;
    float busy_ns = 0;  // for how long it keeps its unit from taking another
  };

  MachineCosts costs_;
  float hit_ns_;
  size_t memory_level_;
  std::array<Timing, static_cast<size_t>(Operation::Work::kCount)> timings_;
};

}  // namespace footfall
