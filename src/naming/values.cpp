#include "naming/values.h"

#include <algorithm>
#include <numeric>

namespace footfall::naming {

uint32_t ValueTable::id_of(Value value) {
  const auto [found, is_new] = ids_.try_emplace(value, values_.size());
  if (is_new) values_.push_back(value);
  return found->second;
}

Value ValueTable::indexed(Value array, uint64_t step) {
  if (array.is_of_block()) return {Value::Root::kInBlock};
  if (array.root == Value::Root::kIndexed)
    return indexed(array_of(array), std::gcd(step, step_of(array)));
  const auto [found, is_new] =
      array_ids_.try_emplace({{array.root, array.id}, step}, arrays_.size());
  if (is_new) arrays_.push_back(found->first);
  return {Value::Root::kIndexed, found->second, array.offset};
}

Value ValueTable::aligned(Value block, uint64_t mask) {
  if (block.root != Value::Root::kBlock) return {Value::Root::kInBlock};
  const Displacement rounding{block.offset, mask};
  if (std::ranges::count(roundings_, rounding) == 0) roundings_.push_back(rounding);
  return {Value::Root::kAlignedBlock,
          static_cast<uint32_t>(std::ranges::find(roundings_, rounding) - roundings_.begin())};
}

std::optional<Displacement> ValueTable::displacement_of(Value value) const {
  if (value.root == Value::Root::kBlock) return Displacement{value.offset};
  if (value.root == Value::Root::kAlignedBlock) return roundings_[value.id].plus(value.offset);
  return std::nullopt;
}

MachineState::MachineState(Value::Root root) {
  for (Register number = 0; number < kRegisters; ++number) registers[number] = {root, number};
}

Value MachineState::load(Value address, ValueTable& table) const {
  const auto found = memory.find(address);
  return found != memory.end() ? found->second : table.loaded_from(address);
}

bool MachineState::holds_block() const {
  return std::ranges::any_of(registers, &Value::is_of_block) ||
         std::ranges::any_of(memory, [](const auto& word) { return word.second.is_of_block(); });
}

}  // namespace footfall::naming
