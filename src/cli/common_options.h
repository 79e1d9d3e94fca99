// Options that several commands share. One flag has one meaning everywhere.
#pragma once

#include <vector>

#include "cli/command.h"
#include "cli/outputs.h"
#include "pipeline/live_run.h"
#include "pipeline/options.h"

namespace footfall::cli {

using Options = std::vector<Option>;

void add_report_options(Options& options, Outputs& outputs,
                        const std::vector<std::string_view>& formats = {"text", "json", "html"});
void add_strictness_options(Options& options, Outputs& outputs);
Option line_size_option(AnalysisOptions& analysis, std::string group);
Option jobs_option(AnalysisOptions& analysis, std::string group);
void add_cache_options(Options& options, AnalysisOptions& analysis);
void add_input_options(Options& options, AnalysisOptions& analysis);
void add_simulation_options(Options& options, AnalysisOptions& analysis);
void add_part_options(Options& options, Selection& selection);
void add_profile_options(Options& options, ProfileOptions& profile);
void add_binary_options(Options& options, const char* group, BinaryPlaces& binaries);
Option sideband_option(std::string group, BranchOptions& branches);
void add_timeline_options(Options& options, TimelineOptions& timeline);
void add_filter_options(Options& options, Selection& selection);
Option environment_option(EnvironmentPolicy& policy);
void add_program_options(Options& options, RunRequest& request);

// The index of `value` among `choices`.
size_t parse_choice(std::string_view option, const std::string& value,
                    const std::vector<std::string_view>& choices);

// `option`, made to take one of `choices` and keep its index in `target` as a `Value`.
template <class Value, class Target>
Option choice_option(Option option, const std::vector<std::string_view>& choices, Target& target) {
  option.choices = choices;
  option.take = [name = option.names, choices, &target](const std::string& value) {
    target = static_cast<Value>(parse_choice(name, value, choices));
  };
  return option;
}

// Has warnings and progress go to standard error.
void connect_to_terminal(AnalysisOptions& analysis, const Outputs& outputs);

}  // namespace footfall::cli
