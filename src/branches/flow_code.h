// The code that one process image has run, with how often and which way.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "branches/report.h"
#include "model/execution.h"

namespace footfall {

// The functions of all images. A function's cold part, which the compiler has moved away, has the
// function's own row.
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

// The instructions that a block completes.
struct FlowBlock {
  uint64_t address = 0;
  uint64_t end = 0;
  uint32_t row = 0;
  uint32_t site = 0;  // a hash of its last instruction's place, which is the same in every run
  uint8_t instructions = 0;
  BlockExit exit{};
  bool is_indirect = false;  // a jump or a call
  bool starts_function = false;
  uint32_t depth_at_return = 0;  // of the stack, when a call last returned to it

  uint64_t count = 0;
  uint64_t taken = 0;
  uint64_t not_taken = 0;
  uint64_t mispredictions = 0;
  uint64_t target = 0;  // where it last went, if not to its end
  // A listing may keep it after the image has ended. It has a place for each instruction.
  std::shared_ptr<const Block> code;

  uint64_t last_address() const { return end - code->lengths[instructions - 1]; }
};

// Of one of a block's instructions, from the start of its function.
std::optional<uint32_t> function_offset_of(const Block& block, size_t instruction);
FlowPlace flow_place_of(const Block& block, size_t instruction, const Catalog& catalog);

class FlowCode {
 public:
  explicit FlowCode(FlowFunctions& functions) : functions_(functions) {}

  // Equal code has one entry, however often it is defined. Null if it completes no instruction.
  FlowBlock* intern(const Block& block);

  const std::deque<FlowBlock>& blocks() const { return blocks_; }

  // Ways from one instruction to another of its function, which the code itself does not show: by
  // an indirect jump, or out of a call by an exception or a longjmp.
  struct HiddenEdge {
    const FlowBlock* from;
    uint64_t to;
    bool operator==(const HiddenEdge&) const = default;
  };
  struct HiddenEdgeHash {
    size_t operator()(const HiddenEdge& leap) const { return leap.from->end * 31 + leap.to; }
  };
  std::unordered_map<HiddenEdge, uint64_t, HiddenEdgeHash> leaps;

 private:
  FlowFunctions& functions_;
  std::deque<FlowBlock> blocks_;
  std::unordered_multimap<uint64_t, FlowBlock*> by_address_;
};

}  // namespace footfall
