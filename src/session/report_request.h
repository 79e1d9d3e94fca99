#pragma once

#include "session/analysis.h"
#include "session/outputs.h"

namespace footfall {

// The options of `footfall report`, which the command line, MPI and the C API all set through it.
struct ReportRequest {
  AnalysisOptions analysis;
  Outputs outputs;

  void add_options(OptionSet& options);
  // Call it once the options are set. Throws unless the outputs can be written.
  void check_outputs(const std::vector<std::string>& inputs);
};

}  // namespace footfall
