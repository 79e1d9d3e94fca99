#pragma once

#include "formats/common/import_context.h"
#include "memory/core/config.h"
#include "memory/findings/what_if.h"

namespace footfall {

struct MemoryOptions {
  std::optional<uint32_t> line_size;
  std::optional<std::vector<CacheShape>> caches;  // otherwise the machine's
  std::optional<TlbShape> tlb;
  std::optional<CacheShape> instruction_cache;
  std::optional<MachineCosts> costs;  // otherwise the machine's
  bool wants_small_scales = true;     // as in MemoryConfig; only the JSON shows them
  bool is_basic = false;              // no objects, causes, time or findings
  std::optional<double> estimate;     // only a miss curve, from this share of the cache lines
  std::vector<WhatIf> what_ifs;
  std::optional<LayoutChange> layout_change;  // for the pass that answers one of those

  uint32_t cache_line_bytes() const { return line_size.value_or(MemoryConfig{}.cache_line_bytes); }
};

constexpr const char* kSimulationOptions = "Simulation";

Option line_size_option(std::string group, MemoryOptions& memory, InputOptions& input);
// Adds --cache and --line-size.
void add_cache_options(OptionSet& options, MemoryOptions& memory, InputOptions& input);
// Adds the cache options, --icache, --tlb, --machine and --basic.
void add_simulation_options(OptionSet& options, MemoryOptions& memory, InputOptions& input);
void add_what_if_option(OptionSet& options, MemoryOptions& memory, InputOptions& input);
Option wrapper_option(std::string group, InputOptions& input);
void add_estimate_option(OptionSet& options, MemoryOptions& memory);

// The caches are those of the options, or else the machine's. Throws UsageError if the options do
// not fit together.
MemoryConfig memory_config(const MemoryOptions& options, const Machine& machine,
                           const InputOptions& input);
// As above, for the machine that the first input describes, or else for the local machine.
MemoryConfig memory_config(const MemoryOptions& options, const RunMetadata& first,
                           const InputOptions& input);
// As above, for inputs that are being read. Also records in `inputs` that caches are simulated.
MemoryConfig memory_config(const MemoryOptions& options, InputState& inputs);

}  // namespace footfall
