#include "pipeline/unused_options.h"

#include <array>
#include <string_view>

#include "base/error.h"

namespace footfall {

void OptionUses::add(const OptionUses& other) {
  reads_accesses |= other.reads_accesses;
  simulates_caches |= other.simulates_caches;
  reads_samples |= other.reads_samples;
  reads_xctrace |= other.reads_xctrace;
  opens_binaries |= other.opens_binaries;
  decodes_intel_pt |= other.decodes_intel_pt;
}

std::string unused_option(const AnalysisOptions& options, const OptionUses& uses) {
  constexpr std::string_view kNoAccesses = "it is for memory accesses, and none are read here";
  constexpr std::string_view kNoSamples =
      "it needs a sampled profile, and none is read here; `footfall record --samples` makes one";
  constexpr std::string_view kNoBinaries =
      "binaries are opened only for perf.data, CTF, the decoding of Intel PT and --annotate, since "
      "a recording holds its own names";
  struct Rule {
    std::string_view option;
    bool is_given;
    bool is_used;
    std::string_view why_not;
  };
  const ProfileOptions& profile = options.profile;
  const bool opens_binaries = uses.opens_binaries || uses.decodes_intel_pt || profile.annotate;
  const std::array rules = std::to_array<Rule>({
      {"--cache", options.caches.has_value(), uses.reads_accesses, kNoAccesses},
      {"--cache", options.caches.has_value(), uses.simulates_caches,
       "no cache is simulated for this output"},
      {"--tlb", options.tlb.has_value(), uses.reads_accesses, kNoAccesses},
      {"--line-size", options.line_size.has_value(), uses.reads_accesses, kNoAccesses},
      {"--basic", options.is_basic, uses.reads_accesses, kNoAccesses},
      {"--event", profile.event.has_value(), uses.reads_samples, kNoSamples},
      {"--annotate", profile.annotate.has_value(), uses.reads_samples, kNoSamples},
      {"--leaf-addresses", profile.leaves.has_value(), uses.reads_xctrace,
       "it is for xctrace's exports, and none is read here"},
      {"--elf", !profile.binaries.files.empty(), opens_binaries, kNoBinaries},
      {"--search-path", !profile.binaries.folders.empty(), opens_binaries, kNoBinaries},
      {"--ticks", options.branches.wants_ticks, uses.decodes_intel_pt,
       "it is for the times of Intel PT, and none is decoded here"},
  });
  for (const Rule& rule : rules) {
    if (rule.is_given && !rule.is_used)
      return std::string(rule.option) + " would have no effect: " + std::string(rule.why_not);
  }
  return "";
}

void refuse_unused_options(const AnalysisOptions& options, const OptionUses& uses) {
  if (const std::string sentence = unused_option(options, uses); !sentence.empty())
    throw UsageError(sentence);
}

}  // namespace footfall
