// Detects threads that spin while they wait.
//
// A round is what a thread runs from one `pause` instruction to the next. It is spinning if it is
// short, repeats a recent round at the same addresses, and does no work. docs/causes.md has the
// rules. The tracker judges what ran rather than the code, so a lock that is free is no spinning.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "model/accesses.h"
#include "model/execution.h"

namespace footfall {

struct SpinCounts {
  uint64_t instructions = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;

  uint64_t accesses() const { return reads + writes; }
  void add(const SpinCounts& more);
};

// The counted spinning of one process image.
struct ImageSpinning {
  std::map<Place, SpinCounts> loops;
  std::map<uint64_t, uint64_t> accesses;  // by instruction address
};

// Each process image has its own tracker.
class SpinTracker {
 public:
  using BlockLookup = std::function<const Block&(BlockId)>;

  // `block_of` gives the latest definition of a block.
  SpinTracker(const Catalog& catalog, BlockLookup block_of)
      : catalog_(catalog), block_of_(std::move(block_of)) {}

  // Returns whether the block runs a `pause`.
  bool define(BlockId id, const Block& block);

  // Takes validated records of the running thread. Records without a `pause` may be left out
  // while is_in_round() is false.
  void follow(std::span<const uint64_t> records, bool counted);
  bool is_in_round() const { return thread_->is_in_round; }

  void switch_to(ThreadId thread) { thread_ = &threads_[thread]; }
  // Call this when the running thread's next record does not continue its last.
  void break_round() { thread_->is_in_round = false; }
  void end_thread(ThreadId thread);

  ImageSpinning finish();

 private:
  // A write to a kFlag operand can be repeated to no effect: it tries a lock, or stores a constant.
  enum class Operand : uint8_t { kPlain, kStack, kFlag };

  struct Access {
    uint64_t address = 0;
    SiteId site = 0;
    Operand operand = Operand::kPlain;
  };

  // A block as the tracker needs it. It is decoded when it is first part of a round.
  struct Code {
    uint64_t address = 0;
    Place place;
    uint8_t instructions = 0;
    bool computes = false;  // it multiplies, divides, or uses vector or floating-point registers
    bool may_read_clock = false;
    std::vector<std::pair<BlockAccess, Operand>> accesses;
  };

  struct Slot {
    uint32_t code : 31 = 0;  // 1 + an index into code_, or 0
    uint32_t pauses : 1 = 0;
  };

  struct Round {
    uint64_t hash = 0;  // of the addresses of its blocks and accesses
    uint32_t instructions = 0;
    bool computes = false;
    bool may_read_clock = false;
    std::vector<Access> accesses;
    Place place;  // of the block that ends it
    uint64_t repeats = 0;
  };

  struct Thread {
    bool is_in_round = false;
    Round round;
    std::array<Round, 8> recent;
    size_t oldest = 0;  // an index into `recent`
  };

  static Code decode(const Block& block);
  static bool is_idle(const Round& round);
  const Code& code_of(BlockId id);
  void extend_round(const Code& code, const uint64_t* record);
  void end_round(bool counted);
  void count_repeats(const Round& round);

  const Catalog& catalog_;
  BlockLookup block_of_;
  std::vector<Slot> slots_;  // by block id
  std::vector<Code> code_;
  std::vector<uint32_t> free_code_;  // entries of code_ whose blocks have been defined again
  std::map<ThreadId, Thread> threads_;
  Thread unnamed_;  // stands for the running thread until an event names it
  Thread* thread_ = &unnamed_;
  ImageSpinning found_;
};

}  // namespace footfall
