// A command as plain data, so that only command_line.cpp needs the argument parser's heavy header.
#pragma once

#include <memory>
#include <string>
#include <vector>
#include "base/options.h"
#include "base/progress.h"

namespace footfall::cli {

struct CommandInfo {
  std::string name;
  std::string summary;
  std::string usage;
  std::string examples;
  // Its operands are a program and that program's arguments, and its exit status the program's.
  bool runs_program = false;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual CommandInfo info() const = 0;
  // It is called once. The options have been set and checked by the time of execute().
  virtual void add_options(OptionSet& options) = 0;
  // Returns the exit status. Throws Error.
  virtual int execute(std::vector<std::string> operands) = 0;
};

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;
constexpr int kOwnFailure = 125;  // for commands that run a program

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_record_command();
std::unique_ptr<Command> make_stat_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_trace_command();
std::unique_ptr<Command> make_timeseries_command();
std::unique_ptr<Command> make_plot_command();
std::unique_ptr<Command> make_reuse_command();
std::unique_ptr<Command> make_branches_command();
std::unique_ptr<Command> make_meta_command();
std::unique_ptr<Command> make_doctor_command();

}  // namespace footfall::cli
