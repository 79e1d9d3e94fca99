// Short JSON documents in MemSysExplorer's shapes.
#pragma once

#include <string>
#include <vector>

#include "compat/level_traffic.h"
#include "compat/summaries.h"
#include "compat/totals.h"
#include "metadata/run_metadata.h"
#include "model/losses.h"

namespace footfall {

std::string render_summary(const TraceSummary& summary, size_t indent);
std::string render_summary(const SeriesSummary& summary, size_t indent);

// Renders memsyspatternconfig_<name>.json, from which MemSysExplorer reads a run's totals.
std::string render_pattern_config(const RunTotals& totals, const RunMetadata& metadata,
                                  const std::vector<Loss>& losses);
// Renders the form that its cache model reads: one level's hits and misses, with time in seconds.
std::string render_pattern_config(const LevelTraffic& level, const MemoryConfig& config,
                                  const RunTotals& totals, const RunMetadata& metadata,
                                  const std::vector<Loss>& losses);

}  // namespace footfall
