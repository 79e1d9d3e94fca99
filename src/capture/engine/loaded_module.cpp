#include "capture/engine/loaded_module.h"

#include <algorithm>
#include <utility>

#include "capture/engine/hooks.h"
#include "model/runtime_code.h"
#include "symbols/debug_unit.h"

namespace footfall {

namespace {

const Module::Layout& layout_of(Module& file) {
  return file.layout([](std::string_view symbol) -> std::optional<uint32_t> {
    const std::optional<HookKind> kind = hook_for(symbol);
    if (!kind) return std::nullopt;
    const bool is_new = symbol.starts_with("_Zn") || symbol.find("_new") != symbol.npos;
    return static_cast<uint32_t>(*kind) | (is_new ? kHookMayThrow : 0);
  });
}

}  // namespace

std::vector<std::pair<uint64_t, uint32_t>> LoadedModule::hooks() const {
  const Module::Layout& layout = layout_of(*file);
  std::vector<std::pair<uint64_t, uint32_t>> all = layout.watched;
  for (auto& [address, kind] : all) address += bias - layout.code_shift;
  if (is_dynamic_loader(path))
    std::erase_if(all, [](const auto& one) { return !is_watched_in_translation(one.second); });
  return all;
}

bool LoadedModule::has_restartable_sequences() const {
  return layout_of(*file).has_restartable_sequences;
}

void LoadedModule::read_ahead(std::chrono::steady_clock::time_point deadline) const {
  file->function_of_address(layout_of(*file).start);
  for (DebugUnit* const unit : file->units()) {
    if (is_runtime_library(path) || std::chrono::steady_clock::now() > deadline) return;
    unit->line_at(0);
    unit->static_variables();
  }
}

void LoadedModule::announce(ExecutionSink& sink, bool has_data) const {
  const Module::Layout& layout = layout_of(*file);
  if (layout.bytes == 0) return;
  const uint64_t start = bias - layout.code_shift;
  const bool has_allocator = namer != nullptr && !is_dynamic_loader(path) &&
                             std::ranges::any_of(layout.watched, [](const auto& one) {
                               return kind_of_hook(one.second) == HookKind::kAllocates;
                             });
  sink.event({EventKind::kModule, {start, layout.bytes, has_allocator ? 1U : 0U}, path});
  if (!has_data) return;
  for (const Variable& variable : layout.variables)
    sink.event({EventKind::kVariable, {start + variable.address, variable.bytes}, variable.name});
}

void LoadedModule::announce_types(const Block& block, std::set<const void*>& announced,
                                  ExecutionSink& sink) const {
  const std::optional<uint64_t> address = file->address_of(block.address - bias);
  DebugUnit* const unit = address && namer != nullptr ? file->unit_at(*address) : nullptr;
  if (unit == nullptr || !announced.insert(unit).second || is_runtime_library(path)) return;
  const auto& variables = namer->static_variables(*file, *unit);
  if (!announced.insert(&variables).second) return;
  for (const auto& [own, label] : variables)
    sink.event({.kind = EventKind::kVariableType,
                .values = {own + block.address - *address},
                .label = label});
}

void LoadedModule::announce_accessed_types(const Block& block, ExecutionSink& sink) const {
  const std::optional<uint64_t> own = file->address_of(block.address - bias);
  if (!own || namer == nullptr || is_runtime_library(path)) return;
  for (uint64_t last = 0; const BlockAccess& access : block.accesses) {
    const uint64_t address = block.instruction_address(access.instruction);
    if (std::exchange(last, address) == address) continue;
    const LabelId label = namer->type_accessed_at(*file, *own + address - block.address);
    if (label != LabelId{})
      sink.event({.kind = EventKind::kVariableType, .values = {address, 1}, .label = label});
  }
}

void LoadedModule::name_block(Block& block, bool wants_places, bool is_branch_trace) const {
  block.function = file->function_at(block.address - bias);
  block.places.clear();
  block.function_offset.reset();
  const std::optional<uint64_t> address = file->address_of(block.address - bias);
  if (address && wants_places) place_block(*file, *address, block);
  if (address && namer != nullptr && block.exit == BlockExit::kCall)
    namer->note_call(block, *file, *address);
  if (is_branch_trace && !block.places.empty()) block.function = block.places[0].function;
}

}  // namespace footfall
