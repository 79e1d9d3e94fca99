// What the user can choose about reading inputs, whatever is done with them.
#pragma once

#include <optional>
#include <set>
#include "base/options.h"
#include "metadata/machine.h"
#include "selection/selection.h"
#include "symbols/binary_finder.h"

namespace footfall {

// Something that a command may turn out to do with its inputs.
enum class Use : uint8_t { kAccesses, kCaches, kSamples, kXctrace, kBinaries, kIntelPt };
using Uses = std::set<Use>;

// xctrace's derived tables give a leaf's address one byte too high, but not in every release.
enum class LeafRule { kByEvidence, kKeep, kCorrect };

struct InputOptions {
  std::string format;            // an importer's name; if it is empty, the content shows the format
  bool needs_operations = true;  // see Import
  Selection selection;
  std::vector<std::string> wrappers;  // from --alloc-fn
  BinaryPlaces binaries;
  LeafRule leaves{};
  std::optional<int64_t> since_ns;
  std::optional<int64_t> until_ns;
  std::vector<std::pair<std::string, int64_t>> clock_offsets;
  std::vector<std::string> sidebands;
  bool wants_ticks = false;
  std::optional<uint32_t> jobs;  // otherwise every usable core
  bool show_progress = false;
  // It is given what the user should know that is not a loss.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // The options that were given, and that have an effect only with a certain use.
  std::vector<std::pair<std::string, Use>> conditions;

  uint32_t threads() const { return jobs ? *jobs : usable_cores(); }
  bool has_time_window() const { return since_ns || until_ns; }

  // An option is obeyed or refused, never ignored. Whether one applies can depend on what the
  // inputs hold, so it is declared through this, and checked once that is known.
  Option only_for(std::vector<Use> uses, Option option);
  // A sentence on the first option that would have no effect, or nothing.
  std::string unused_option(const Uses& uses) const;
  // Throws UsageError with that sentence.
  void refuse_unused_options(const Uses& uses) const;
};

Option jobs_option(std::string group, InputOptions& input);
Option search_path_option(std::string group, std::string help, std::vector<std::string>& folders);
// --elf and --search-path.
void add_binary_options(OptionSet& options, const std::string& group, InputOptions& input);

}  // namespace footfall
