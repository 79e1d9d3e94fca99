// Short stretches of an execution, instruction by instruction, from which the time model learns how
// the code keeps a core busy. docs/time.md describes the method.
#pragma once

#include <array>
#include <vector>

#include "model/catalog.h"

namespace footfall {

// An instruction with at most one of its accesses. One with several has an operation for each.
struct Operation {
  // Registers are numbered from 1. These four numbers are not real ones.
  static constexpr uint8_t kNoSource = 0;
  static constexpr uint8_t kFlags = 61;
  static constexpr uint8_t kTemporary =
      62;  // It passes a value between one instruction's operations.
  static constexpr uint8_t kNoTarget = 63;
  static constexpr size_t kRegisters = 64;

  // What it computes, as far as that decides its latency and which units it needs.
  enum class Work : uint8_t {
    kMove,
    kSimple,
    kMultiply,
    kDivide,
    kVector,
    kFloatAdd,
    kFloatMultiply,
    kFloatDivide,
    kBranch,
    kLane,  // a further access of an instruction, or a line of a repeated one
    // Nothing overlaps with these.
    kAtomic,
    kSerial,
    kPause,
    kCount
  };
  enum class Access : uint8_t { kNone, kLoad, kStore, kStreamingStore, kPrefetch };

  uint64_t address = 0;
  uint32_t end_touch = 0;  // the touches of the sample up to its own last
  std::array<uint8_t, 2> address_sources{};
  std::array<uint8_t, 3> sources{};
  std::array<uint8_t, 2> targets{kNoTarget, kNoTarget};
  Work work = Work::kSimple;
  Access access = Access::kNone;
  bool takes_slot = true;  // A branch that is fused with its comparison does not.
  bool jumps = false;
  bool is_mispredicted = false;
};

// The work of some code is its instructions plus its accesses.
struct SampledBlock {
  uint64_t address = 0;
  FunctionId function{};
  uint32_t end_operation = 0;
  uint32_t work = 0;
  bool is_measured = false;  // Otherwise it only fills the core's queues.
};

// How much of an image's work was in a block, as estimated from many points of the execution.
struct BlockWeight {
  uint64_t address = 0;
  uint64_t work = 0;
};

struct CodeSample {
  enum class Kind : uint8_t {
    kWhole,    // It comes after the sample's last access.
    kBegin,    // It comes before the first, and holds nothing.
    kWeights,  // It comes at the end of the image, and holds only those.
    kProbe,    // It is like a whole one, but of a burst's warm-up, and also tells the pace.
  };

  Kind kind = Kind::kWhole;
  std::vector<Operation> operations{};
  std::vector<SampledBlock> blocks{};
  std::vector<BlockWeight> weights{};
};

}  // namespace footfall
