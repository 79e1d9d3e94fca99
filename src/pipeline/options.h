// What the user can choose about an analysis, whatever its source.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/memory/config.h"
#include "analysis/selection/selection.h"
#include "metadata/machine.h"

namespace footfall {

struct AnalysisOptions {
  Selection selection;
  uint32_t line_bytes = 64;
  std::optional<std::vector<CacheShape>> caches;  // otherwise the machine's
  TlbShape tlb;
  std::optional<uint32_t> jobs;  // otherwise every usable core
  bool show_progress = false;
  // Given what the user should know that is not a loss.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// Throws UsageError if the options do not fit together.
MemoryConfig memory_config(const AnalysisOptions& options, const Machine& machine);

// The options that would choose it, such as "--skip 1000".
std::vector<std::string> describe(const Selection& selection);

}  // namespace footfall
