#pragma once

#include "cli/command.h"
#include "session/report_request.h"

namespace footfall::cli {

// footfall-mpi has it too, with another way to analyse.
class ReportCommand : public Command {
 public:
  CommandInfo info() const override;
  void add_options(OptionSet& options) final { request_.add_options(options); }
  int execute(std::vector<std::string> operands) final;

 protected:
  virtual Report analyse(Sources& sources, const AnalysisOptions& options);

 private:
  ReportRequest request_;
};

}  // namespace footfall::cli
