#pragma once

#include <string>
#include <vector>

#include "model/execution.h"
#include "symbols/symbolizer.h"

namespace footfall {

// A file of code at its place in a process.
struct LoadedModule {
  Module* file = nullptr;
  uint64_t bias = 0;  // the run-time address less the offset in the file
  std::string path{};

  // The run-time address of each function whose calls an engine watches, with its HookKind.
  std::vector<std::pair<uint64_t, uint32_t>> hooks() const;

  // Gives the sink the module's event, and with `has_data` those of its variables.
  void announce(ExecutionSink& sink, bool has_data) const;

  Place place_at(uint64_t address) const {
    return {file->function_at(address - bias), file->line_at(address - bias)};
  }

  // Sets the block's function, and with `wants_places` the place of each instruction.
  void name_block(Block& block, bool wants_places, bool is_branch_trace) const;
};

}  // namespace footfall
