#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "naming/data_namer.h"

namespace footfall {

// A file of code at its place in a process.
struct LoadedModule {
  Module* file = nullptr;
  uint64_t bias = 0;  // the run-time address less the offset in the file
  std::string path{};
  DataNamer* namer = nullptr;  // A branch trace has none.

  // The run-time address of each function whose calls an engine watches, with its hook.
  std::vector<std::pair<uint64_t, uint32_t>> hooks() const;
  bool has_restartable_sequences() const;
  // Reads its debug information, which is otherwise read as its code first runs.
  void read_ahead(std::chrono::steady_clock::time_point deadline) const;

  // Gives the sink the module's event, and with `has_data` those of its variables.
  void announce(ExecutionSink& sink, bool has_data) const;

  Place place_at(uint64_t address) const {
    return {file->function_at(address - bias), file->line_at(address - bias)};
  }

  Site site_at(uint64_t address, uint32_t bytes) const {
    return {.instruction_address = address,
            .place = place_at(address),
            .size = bytes,
            .inlined = file->inlined_at(address - bias)};
  }

  // Gives the sink the types of the static variables that the block's compilation unit knows,
  // unless `announced` has that unit or its list.
  void announce_types(const Block& block, std::set<const void*>& announced,
                      ExecutionSink& sink) const;

  // Gives the sink the type that each of the block's instructions reaches through a pointer.
  void announce_accessed_types(const Block& block, ExecutionSink& sink) const;

  // Sets the block's function, and with `wants_places` the place of each instruction.
  void name_block(Block& block, bool wants_places, bool is_branch_trace) const;
};

}  // namespace footfall
