// A command as plain data, so that only command_line.cpp needs the argument parser's heavy header.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace footfall::cli {

struct Option {
  std::string group;
  std::string names;       // "-o,--output"
  std::string value_name;  // empty for a flag
  std::string help;
  // Called for each use, in order. Throws UsageError.
  std::function<void(const std::string& value)> take{};
  std::vector<std::string_view> choices{};  // the only values that it takes, if there are few
  bool is_repeatable = false;               // otherwise a second value is a wrong call
};

inline Option repeatable(Option option) {
  option.help += " (repeatable)";
  option.is_repeatable = true;
  return option;
}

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
  virtual std::vector<Option> options() = 0;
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

// To standard error, as "footfall: <text>", with anything unprintable escaped.
void say(std::string_view text);

}  // namespace footfall::cli
