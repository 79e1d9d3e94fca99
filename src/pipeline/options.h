// What the user can choose about an analysis, whatever its source.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/memory/config.h"
#include "analysis/selection/selection.h"
#include "formats/xctrace/importer.h"
#include "metadata/machine.h"
#include "pipeline/input_format.h"
#include "symbols/binary_finder.h"

namespace footfall {

struct ProfileOptions {
  std::optional<std::string> event;
  std::optional<std::string> annotate;
  BinaryPlaces binaries;
  std::optional<xctrace::LeafRule> leaves;
};

struct TimelineOptions {
  std::optional<int64_t> since_ns;
  std::optional<int64_t> until_ns;
  std::vector<std::pair<std::string, int64_t>> clock_offsets;
  bool wants_picture = false;
};

struct BranchOptions {
  std::vector<std::string> sidebands;
  bool wants_ticks = false;
};

struct AnalysisOptions {
  std::optional<InputFormat> input_format;  // otherwise the content shows it
  bool needs_operations = true;             // see Import
  Selection selection;
  std::optional<uint32_t> line_size;
  std::optional<std::vector<CacheShape>> caches;  // otherwise the machine's
  std::optional<TlbShape> tlb;
  bool is_basic = false;           // no objects, causes or findings
  std::optional<double> estimate;  // only a miss curve, from this share of the lines
  std::optional<uint32_t> jobs;    // otherwise every usable core
  ProfileOptions profile;
  TimelineOptions timeline;
  BranchOptions branches;
  bool show_progress = false;
  // Given what the user should know that is not a loss.
  std::function<void(const std::string&)> warn = [](const std::string&) {};

  uint32_t threads() const { return jobs ? *jobs : usable_cores(); }
  uint32_t line_bytes() const { return line_size.value_or(MemoryConfig{}.line_bytes); }
};

// The values of options. Each throws UsageError.
uint64_t count_of(std::string_view option, const std::string& value, uint64_t least = 0,
                  uint64_t most = UINT64_MAX);
// "1.5ms" or "-2s", in nanoseconds.
int64_t time_of(std::string_view option, std::string_view value);
// "0.01", "1e-3" or "1%".
double parse_rate(std::string_view text);
uint32_t parse_line_size(std::string_view text);

// Throws UsageError if the options do not fit together.
MemoryConfig memory_config(const AnalysisOptions& options, const Machine& machine);

// The options that would choose it, such as "--skip 1000".
std::vector<std::string> describe(const Selection& selection);

}  // namespace footfall
