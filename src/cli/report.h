#pragma once

#include "cli/command.h"
#include "cli/outputs.h"
#include "pipeline/sources.h"

namespace footfall::cli {

// footfall-mpi has it too, with another way to analyse.
class ReportCommand : public Command {
 public:
  CommandInfo info() const override;
  std::vector<Option> options() final;
  int execute(std::vector<std::string> operands) final;

 protected:
  virtual Report analyse(Sources& sources);

 private:
  AnalysisOptions analysis_;
  Outputs outputs_;
};

}  // namespace footfall::cli
