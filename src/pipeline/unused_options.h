// An option is obeyed or refused, never ignored. Whether one applies can depend on what the inputs
// turn out to hold, so that is checked here, once it is known and before any file is written.
#pragma once

#include <string>

#include "pipeline/options.h"

namespace footfall {

// What a command has read and done.
struct OptionUses {
  bool reads_accesses = false;  // or a stored time series
  bool simulates_caches = false;
  bool reads_samples = false;
  bool reads_xctrace = false;
  bool opens_binaries = false;
  bool decodes_intel_pt = false;

  void add(const OptionUses& other);
};

// What a report on accesses alone does.
constexpr OptionUses kUsesOfMemoryReport{.reads_accesses = true, .simulates_caches = true};

// A sentence on the first option that had no effect, or nothing.
std::string unused_option(const AnalysisOptions& options, const OptionUses& uses);

// Throws UsageError with that sentence.
void refuse_unused_options(const AnalysisOptions& options, const OptionUses& uses);

}  // namespace footfall
