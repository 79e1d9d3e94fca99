// What a function's registers and stack hold, as symbols instead of numbers.
#pragma once

#include <array>
#include <boost/container/flat_map.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "model/data_types.h"
#include "naming/instructions.h"

namespace footfall::naming {

// A root plus a constant. Two values with one root are a known distance apart.
struct Value {
  enum class Root : uint8_t {
    kZero,
    kEntry,         // what register number `id` held at the function's entry
    kAlignedStack,  // the stack pointer after the function has aligned it
    kOpaque,        // something that one instruction has made, or that differs between paths
    kLoaded,        // what was at the address that `id` stands for
    kMultiple,      // some multiple of `id`
    kIndexed,       // the address that `id` stands for, plus some multiple of a step
    // The rest are made from the block that is followed.
    kBlock,
    kAlignedBlock,  // `id` stands for how it was rounded
    kInBlock,       // The offset is unknown.
  };

  Root root = Root::kZero;
  uint32_t id = 0;
  uint64_t offset = 0;

  bool is_of_block() const { return root >= Root::kBlock; }
  bool is_on_stack() const {
    return root == Root::kAlignedStack || (root == Root::kEntry && id == kRsp);
  }
  bool has_root_of(const Value& other) const { return root == other.root && id == other.id; }
  Value plus(uint64_t bytes) const {
    return {root, id, root == Root::kInBlock ? 0 : offset + bytes};
  }
  auto operator<=>(const Value&) const = default;
};

// The values that the ids of one function's roots stand for.
class ValueTable {
 public:
  Value loaded_from(Value address) { return {Value::Root::kLoaded, id_of(address)}; }
  Value indexed(Value array, uint64_t step);
  Value aligned(Value block, uint64_t mask);
  // The first is for a root that is loaded, and the others for one that is indexed.
  Value address_behind(Value value) const { return values_[value.id]; }
  Value array_of(Value value) const { return arrays_[value.id].first.plus(value.offset); }
  uint64_t step_of(Value value) const { return arrays_[value.id].second; }
  // It is empty unless the value is at a known place in the block.
  std::optional<Displacement> displacement_of(Value value) const;

 private:
  struct Hash {
    size_t operator()(const Value& value) const {
      return boost::hash_value(std::tuple(value.root, value.id, value.offset));
    }
  };

  uint32_t id_of(Value value);

  std::vector<Value> values_;
  boost::unordered_flat_map<Value, uint32_t, Hash> ids_;
  std::vector<std::pair<Value, uint64_t>> arrays_;  // each root with a step
  std::map<std::pair<Value, uint64_t>, uint32_t> array_ids_;
  std::vector<Displacement> roundings_;
};

// NOLINTNEXTLINE(bugprone-exception-escape): Boost's map can throw only if its allocators differ.
struct MachineState {
  // Each register holds a value of its own, of that kind.
  explicit MachineState(Value::Root root = Value::Root::kEntry);

  Value load(Value address, ValueTable& table) const;
  bool holds_block() const;

  std::array<Value, kRegisters> registers;
  // Only the words that matter are kept: the block wherever it is, and addresses on the stack.
  boost::container::flat_map<Value, Value> memory;
};

}  // namespace footfall::naming
