// The basic blocks that one process image has run, with their execution and branch counts.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "branches/report.h"
#include "model/execution.h"

namespace footfall {

// The functions of all images, one row each. A cold part that the compiler has split off from a
// function shares that function's row.
class FlowFunctions {
 public:
  static constexpr uint32_t kUnknown = 0;

  explicit FlowFunctions(const Catalog& catalog);

  const Catalog& catalog() const { return catalog_; }
  uint32_t row_of(FunctionId id);

  std::vector<FunctionFlow> rows;

 private:
  const Catalog& catalog_;
  std::unordered_map<FunctionId, uint32_t> by_id_;
  std::map<std::array<std::string, 3>, uint32_t> by_name_;
};

// The instructions that a block retires, and their counts.
struct FlowBlock {
  uint64_t address = 0;
  uint64_t end = 0;
  uint32_t row = 0;
  uint32_t site = 0;  // a hash of the last instruction's location, the same in every run
  uint8_t instructions = 0;
  BlockExit exit{};
  bool is_indirect = false;  // the block ends in an indirect jump or call
  bool starts_function = false;
  uint32_t depth_at_return = 0;  // the stack depth when a call last returned to this block

  uint64_t count = 0;
  uint64_t taken = 0;
  uint64_t not_taken = 0;
  uint64_t mispredictions = 0;
  uint64_t target = 0;  // the most recent branch target, ignoring fall-through
  // Shared, because a listing may outlive the image. It has a place for each instruction.
  std::shared_ptr<const Block> code;

  uint64_t last_address() const { return end - code->lengths[instructions - 1]; }
};

// The offset of one of the block's instructions from the start of its function.
std::optional<uint32_t> function_offset_of(const Block& block, size_t instruction);
FlowPlace flow_place_of(const Block& block, size_t instruction, const Catalog& catalog);

class FlowCode {
 public:
  explicit FlowCode(FlowFunctions& functions) : functions_(functions) {}

  // Identical blocks share one entry. Returns null if the block retires no instruction.
  FlowBlock* intern(const Block& block);

  const std::deque<FlowBlock>& blocks() const { return blocks_; }

  // A control-flow edge within a function that the code itself does not show: an indirect jump, or
  // an exit from a call by an exception or a longjmp.
  struct HiddenEdge {
    const FlowBlock* from;
    uint64_t to;
    bool operator==(const HiddenEdge&) const = default;
  };
  struct HiddenEdgeHash {
    size_t operator()(const HiddenEdge& edge) const { return edge.from->end * 31 + edge.to; }
  };
  std::unordered_map<HiddenEdge, uint64_t, HiddenEdgeHash> hidden_edges;

 private:
  FlowFunctions& functions_;
  std::deque<FlowBlock> blocks_;
  std::unordered_multimap<uint64_t, FlowBlock*> by_address_;
};

}  // namespace footfall
