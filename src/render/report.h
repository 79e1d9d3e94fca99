#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/branches/report.h"
#include "analysis/causes/explanation.h"
#include "analysis/comparison/ranks.h"
#include "analysis/memory/estimate.h"
#include "analysis/memory/report.h"
#include "analysis/profile/report.h"
#include "analysis/timeline/report.h"
#include "metadata/run_metadata.h"
#include "model/counts.h"
#include "model/losses.h"

namespace footfall {

// A table of an Instruments trace, and the command that exports it.
struct ExportAdvice {
  std::string schema;
  bool has_samples = false;
  std::string command;
};

// Everything that a command found. Every format is printed from this.
struct Report {
  RunMetadata metadata;
  std::vector<std::string> inputs;  // the files that were read, if any
  std::vector<Loss> losses;
  std::optional<MemoryReport> memory{};
  std::optional<Explanation> explanation{};  // of the memory section, unless --basic left it out
  std::optional<Counts> counters{};
  std::vector<RegionReport> regions{};
  uint64_t runs = 1;  // of which those two are the mean
  std::optional<ProfileReport> profile{};
  std::vector<ExportAdvice> export_advice{};
  std::optional<TimelineReport> timeline{};
  std::optional<BranchReport> branches{};
  std::optional<EstimateReport> estimate{};  // in place of the memory section
  std::optional<RankReport> ranks{};
  // Of the memory section's processes, by input and pid.
  std::map<std::pair<uint32_t, uint32_t>, std::optional<int>> exit_statuses{};
};

// Lists are complete unless `top` is given.
std::string render_json(const Report& report, std::optional<size_t> top);

struct TextStyle {
  std::optional<size_t> top;  // rows in each table
  size_t width = 80;
  bool unicode = false;
  bool colour = false;
};

std::string render_text(const Report& report, const TextStyle& style);

// On what the analyses could not tell, though nothing was lost.
std::vector<std::string> notes_of(const Report& report);

// A clause on a child, or a later input's program, that ended with a status other than 0. Nothing
// if the first program did so itself.
std::optional<std::string> failed_child(const RunMetadata& metadata);

// One printable sentence.
std::string describe(const Loss& loss);

}  // namespace footfall
