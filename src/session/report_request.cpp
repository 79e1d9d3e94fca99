#include "session/report_request.h"

#include "branches/options.h"
#include "formats/registry/importers.h"
#include "selection/options.h"
#include "timeline/options.h"

namespace footfall {

void ReportRequest::add_options(OptionSet& options) {
  InputOptions& input = analysis.input;
  options.add(repeatable({"Output", "-o,--output", "FILE", "Write a .html, .json or .txt file",
                          [this](const std::string& path) { outputs.paths.push_back(path); }}));
  options.add(outputs.format_option());
  options.add(outputs.top_option());
  outputs.add_strictness_options(options);
  add_simulation_options(options, analysis.memory, input);
  add_estimate_option(options, analysis.memory);
  options.add(wrapper_option(kSimulationOptions, input));
  add_what_if_option(options, analysis.memory, input);
  add_part_options(options, input.selection);
  add_filter_options(options, input.selection);
  add_profile_options(options, analysis.profile, input);
  add_annotate_option(options, analysis.profile, input);
  add_timeline_options(options, input);
  add_input_options(options, input);
  options.add(sideband_option(input));
}

void ReportRequest::check_outputs(const std::vector<std::string>& inputs) {
  footfall::check_outputs(outputs.paths, inputs);
  outputs.check_formats(outputs.paths);
  for (const std::string& path : outputs.paths)
    analysis.wants_timeline_slices |= outputs.format_of(path) == ReportFormat::kHtml;
}

}  // namespace footfall
