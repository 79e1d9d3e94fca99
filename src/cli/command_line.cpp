#include "cli/command_line.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/output.h"
#include "base/text.h"
#include "capture/launch/program.h"
#include "metadata/credentials.h"
#include "metadata/run_metadata.h"

namespace footfall::cli {

namespace {

using Words = std::vector<std::string>;

std::string overview(const Tool& tool) {
  std::string text = fmt::format("{} {}.\n\nUsage: {} COMMAND [options]\n\nCommands:\n", tool.name,
                                 tool.summary, tool.name);
  for (const auto& command : tool.commands) {
    text += fmt::format("  {:<11} {}\n", command->info().name, command->info().summary);
  }
  return text + fmt::format(
                    "\nExamples:\n{0}\n\n`{1} COMMAND --help` lists the options of a command, and\n"
                    "`{1} --version` prints the version.\n",
                    tool.examples, tool.name);
}

// The names, and the description in a column beside them. Long names have a line to themselves.
std::string option_help(const Option& option) {
  constexpr size_t kIndent = 24;
  constexpr size_t kWidth = 80;
  std::string text = "  " + CLI::detail::find_and_replace(option.names, ",", ", ");
  if (!option.value_name.empty()) text += " " + option.value_name;
  size_t column = text.size() > kIndent ? kWidth : kIndent;
  text.resize(std::max(text.size(), kIndent), ' ');
  for (const std::string_view word : split(option.help, ' ')) {
    if (column + 1 + word.size() > kWidth) {
      text += "\n" + std::string(kIndent, ' ');
      column = kIndent;
    }
    text += fmt::format(" {}", word);
    column += 1 + word.size();
  }
  return text + "\n";
}

std::string help(const Tool& tool, const CommandInfo& info, const std::vector<Option>& options) {
  std::string text =
      fmt::format("{}.\n\nUsage: {} {} {}\n", info.summary, tool.name, info.name, info.usage);
  std::string_view group;
  for (const Option& option : options) {
    if (option.group != std::exchange(group, option.group)) text += "\n" + option.group + ":\n";
    text += option_help(option);
  }
  return text + "\nExamples:\n" + info.examples + "\n";
}

// Takes the operands out of `words`. The parser never sees them, since a program's arguments
// must reach it exactly as they are.
Words take_operands(Words& words, const std::vector<Option>& options, bool first_ends_options) {
  const auto takes_value = [&](const std::string& word) {
    return std::ranges::any_of(options, [&](const Option& option) {
      return !option.value_name.empty() && std::ranges::count(split(option.names, ','), word) > 0;
    });
  };
  Words kept;
  Words operands;
  bool options_ended = false;
  for (size_t i = 0; i < words.size(); ++i) {
    if (options_ended || words[i] == "-" || !words[i].starts_with('-')) {
      operands.push_back(words[i]);
      options_ended |= first_ends_options;
    } else if (words[i] == "--") {
      options_ended = true;
    } else {
      kept.push_back(words[i]);
      if (!takes_value(words[i])) continue;
      if (i + 1 == words.size() || words[i + 1] == "--")
        throw UsageError(words[i] + " needs a value");
      kept.push_back(words[++i]);
    }
  }
  words = std::move(kept);
  return operands;
}

// False if the user asked for help.
bool parse_options(Words words, OptionSet& options) {
  CLI::App parser;
  for (const Option& option : options.all()) {
    CLI::Option* added = option.value_name.empty()
                             ? parser.add_flag(option.names)->disable_flag_override()
                             : parser.add_option(option.names)->take_all();
    added->each([&](const std::string& value) { options.set(option.name(), value); });
  }
  std::ranges::reverse(words);
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ExtrasError&) {
    throw UsageError("unknown option " + hide_credentials("", parser.remaining().at(0)));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return true;
}

int run_command(const Tool& tool, Command& command, Words words) {
  const CommandInfo info = command.info();
  try {
    OptionSet options;
    command.add_options(options);
    Words operands = take_operands(words, options.all(), info.runs_program);
    if (parse_options(std::move(words), options)) {
      options.check();
      return command.execute(std::move(operands));
    }
    replace_file("-", help(tool, info, options.all()));
    return 0;
  } catch (const LaunchError& error) {
    say(hide_credentials("", error.what()));  // the name may be a whole command line
    return error.status();
  } catch (const UsageError& error) {
    say(fmt::format("{} (see {} {} --help)", error.what(), tool.name, info.name));
    return info.runs_program ? kOwnFailure : kWrongCall;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return info.runs_program ? kOwnFailure : kFailure;
}

// With a standard stream closed, the first file that footfall opened would take its place. The
// stand-ins close at exec, so the program still finds the stream closed.
void fill_closed_streams() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

int dispatch(const Tool& tool, Words words) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string first = words.empty() ? "" : words[0];
  for (const auto& command : tool.commands) {
    if (command->info().name == first)
      return run_command(tool, *command, {words.begin() + 1, words.end()});
  }
  if (first == "--version") {
    replace_file("-", fmt::format("{} {}\n", tool.name, footfall_version()));
  } else if (first == "--help" || first == "-h" || first == "help") {
    replace_file("-", overview(tool));
  } else {
    if (!words.empty()) say("there is no command '" + first + "'");
    std::fputs(overview(tool).c_str(), stderr);
    return kWrongCall;
  }
  return 0;
}

}  // namespace

int run_tool(const Tool& tool, std::vector<std::string> words) {
  try {
    fill_closed_streams();
    return dispatch(tool, std::move(words));
  } catch (const std::exception& error) {
    say(error.what());
    return kFailure;
  }
}

}  // namespace footfall::cli
