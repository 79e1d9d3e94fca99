#include "branches/flow_code.h"

#include <algorithm>

#include "base/text.h"

namespace footfall {

namespace {

// GCC names a function's cold part "f.cold" or "f.cold.1", and in C++ "f() [clone .cold]".
std::string_view without_cold_suffix(std::string_view name) {
  for (const std::string_view suffix : {" [clone .cold", ".cold"}) {
    const size_t at = name.rfind(suffix);
    if (at != name.npos && name.find_first_not_of(".0123456789]", at + suffix.size()) == name.npos)
      return name.substr(0, at);
  }
  return name;
}

bool is_direct_call(std::span<const uint8_t> code) {
  constexpr uint8_t kCallRelative = 0xe8;
  constexpr uint8_t kCallIndirect = 0xff;
  const auto opcode = std::ranges::find_if(
      code, [](uint8_t byte) { return byte == kCallRelative || byte == kCallIndirect; });
  return opcode == code.end() || *opcode == kCallRelative;
}

// Copies a block, with a place for each instruction. Memory traces may have them only for accesses.
std::shared_ptr<const Block> with_places(const Block& block, const Catalog& catalog) {
  auto copy = std::make_shared<Block>(block);
  copy->accesses = {};
  if (!block.places.empty()) return copy;
  copy->places.assign(block.lengths.size(), {block.function, {}});
  for (const BlockAccess& access : block.accesses)
    copy->places[access.instruction].line = catalog.site(access.site).place.line;
  return copy;
}

}  // namespace

std::string shown_name(const Function& function) {
  if (!function.name.empty()) return function.name;
  return function.module.empty() ? "[unknown]"
                                 : "[" + std::string(base_name(function.module)) + "]";
}

FlowFunctions::FlowFunctions(const Catalog& catalog) : catalog_(catalog) { row_of({}); }

uint32_t FlowFunctions::row_of(FunctionId id) {
  const auto [known, is_new] = by_id_.try_emplace(id);
  if (!is_new) return known->second;
  Function function = catalog_.function(id);
  function.name.resize(without_cold_suffix(function.name).size());
  const auto [found, added] =
      by_name_.try_emplace({function.name, function.module, function.file}, rows.size());
  if (added) rows.push_back({std::move(function)});
  return known->second = found->second;
}

std::optional<uint32_t> function_offset_of(const Block& block, size_t instruction) {
  size_t first = instruction;
  while (first > 0 && block.places[first - 1].function == block.places[instruction].function)
    --first;
  const uint64_t into = block.instruction_address(instruction) - block.instruction_address(first);
  if (!block.function_offset) return std::nullopt;
  return (first == 0 ? *block.function_offset : 0) + into;
}

FlowPlace flow_place_of(const Block& block, size_t instruction, const Catalog& catalog) {
  const Place place = block.places[instruction];
  return {catalog.function(place.function).name, function_offset_of(block, instruction),
          block.instruction_address(instruction), catalog.source_line(place.line)};
}

FlowBlock* FlowCode::intern(const Block& block) {
  if (block.retired == 0) return nullptr;
  for (auto [known, end] = by_address_.equal_range(block.address); known != end; ++known) {
    const Block& other = *known->second->code;
    if (other.function == block.function && other.retired == block.retired &&
        other.exit == block.exit && other.code == block.code) {
      return known->second;
    }
  }
  FlowBlock& added = blocks_.emplace_back();
  by_address_.emplace(block.address, &added);
  added.code = with_places(block, functions_.catalog());
  const FunctionId function = added.code->places[0].function;
  const std::string& name = functions_.catalog().function(function).name;
  added.address = block.address;
  added.end = block.instruction_address(block.retired);
  added.row = functions_.row_of(function);
  added.instructions = block.retired;
  added.exit = block.exit;

  // Files are mapped at page boundaries, so the offset in the page is the same in every run.
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t last = added.last_address();
  const Function& holder =
      functions_.catalog().function(added.code->places[block.retired - 1].function);
  added.site = std::hash<std::string>()(holder.name) + last % kPageBytes;
  added.is_indirect = block.exit == BlockExit::kIndirectJump ||
                      (block.exit == BlockExit::kCall &&
                       !is_direct_call(std::span(block.code).subspan(last - block.address)));
  added.starts_function =
      name == "[plt]" || (block.function_offset == 0U && without_cold_suffix(name) == name);
  return &added;
}

}  // namespace footfall
