#pragma once

#include "capture/perf/sampler.h"
#include "formats/common/input_options.h"

namespace footfall {

struct ProfileOptions {
  std::optional<std::string> event;
  std::optional<std::string> annotate;
};

// Options for reading a profile.
void add_profile_options(OptionSet& options, ProfileOptions& profile, InputOptions& input);
void add_annotate_option(OptionSet& options, ProfileOptions& profile, InputOptions& input);

// Options for recording a profile.
void add_sampling_options(OptionSet& options, SamplingOptions& sampling);

}  // namespace footfall
