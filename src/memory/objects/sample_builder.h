#pragma once

#include <functional>
#include <memory>

#include "memory/objects/block_store.h"
#include "memory/objects/branch_predictor.h"
#include "memory/objects/code_facts.h"
#include "memory/objects/dependence_tracer.h"
#include "model/execution.h"

namespace footfall {

// Turns the records of one process image's samples into operations.
class SampleBuilder {
 public:
  // All the images add to the same `facts`.
  SampleBuilder(const Catalog& catalog, const BlockStore& blocks, uint32_t cache_line_bytes,
                CodeFacts& facts);
  ~SampleBuilder();

  // Call this whenever the block is defined.
  void forget(BlockId id);

  // If accesses are replayed elsewhere, this gives the cache lines that one touches there, and
  // moves its address.
  std::function<uint32_t(uint64_t& address, uint32_t bytes)> relocate;

  // The records must be validated.
  void add(std::span<const uint64_t> records, bool is_counted);
  // Each instruction or access fills at most one place of a sample.
  uint64_t places_left() const;
  // Starts another sample.
  CodeSample take();

 private:
  struct Step;
  struct Code;

  void decode(const Block& block, Code& code);
  void prefetch(std::span<const uint64_t> records) const;
  void add_record(const uint64_t* record, bool is_counted);
  void end_last_block(uint64_t next_address);
  bool joins_last_access(const Step& step, uint64_t address);

  const Catalog& catalog_;
  const BlockStore& blocks_;
  unsigned line_shift_;
  CodeFacts& facts_;
  ZeroedArray<uint32_t> numbers_;  // by block id: an index into codes_
  std::vector<Code> codes_;        // The first stands for the blocks that have never been sampled.
  DependenceTracer tracer_;
  BranchPredictor predictor_;

  CodeSample sample_;
  uint32_t touches_ = 0;
  uint64_t joined_accesses_ = 0;
  bool has_prefetches_ = false;
  BlockExit last_exit_ = BlockExit::kFallThrough;
  uint64_t last_end_ = 0;
  // The instruction and the 64 bytes of the last read and the last write, until it has retired.
  std::array<std::pair<uint64_t, uint64_t>, 2> last_accesses_{};
};

}  // namespace footfall
