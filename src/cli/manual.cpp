// Writes the man page and the shells' completions, as footfall is built.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/output.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "metadata/run_metadata.h"
#include "model/loss_table.h"

namespace footfall::cli {

namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text)
    out += special.find(c) != special.npos ? std::string{'\\', c} : std::string{c};
  return out;
}

std::vector<Option> options_of(Command& command) {
  OptionSet options;
  command.add_options(options);
  return options.all();
}

std::string roff(std::string_view text) { return "\\&" + escaped(text, "\\-"); }

std::string choices_of(const Option& option) {
  return fmt::format("{}", fmt::join(option.choices, " "));
}

bool takes_path(const Option& option) {
  return std::ranges::count(split("FILE DIR PREFIX PATH PATH=TIME", ' '), option.value_name) > 0;
}

std::string man_page(const Tool& tool) {
  std::string out = fmt::format(R"(.TH FOOTFALL 1 "" "footfall {}" "User Commands"
.SH NAME
footfall \- {}
.SH SYNOPSIS
.B footfall
.I COMMAND
.RI [ options ]
.SH DESCRIPTION
footfall watches every memory access of an unmodified program, and says which source lines and which
data wait for memory, why, and what a change would gain.
It also counts events, records and reads sampled profiles, shows when and why each thread waited,
and traces branches.
.PP
.EX
{}
.EE
)",
                                footfall_version(), tool.summary, roff(tool.examples));
  for (const auto& command : tool.commands) {
    const CommandInfo info = command->info();
    out += fmt::format(".SH footfall {}\n{}.\n.PP\n.B footfall {}\n{}\n", info.name,
                       roff(info.summary), info.name, roff(info.usage));
    std::string group;
    for (const Option& option : options_of(*command)) {
      if (option.group != std::exchange(group, option.group)) out += ".SS " + roff(group) + "\n";
      out += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                         roff(fmt::format("{}", fmt::join(split(option.names, ','), ", "))),
                         roff(option.value_name), roff(option.help));
    }
    out += ".SS Examples\n.EX\n";
    for (const std::string_view line : split(info.examples, '\n')) out += roff(line) + "\n";
    out += ".EE\n";
  }
  out +=
      ".SH LOSSES\nA report lists everything that was dropped, cut or guessed.\n"
      "These are the kinds of loss, each with what to do about it.\n";
  for (const LossRow& loss : kLossTable)
    out += fmt::format(".TP\n.B {}\n{}.\n", roff(loss.name), roff(loss.advice));
  return out + R"(.SH EXIT STATUS
A command that runs a program exits with that program's status.
It exits with 125 if footfall itself fails, 126 if the program cannot be run, and 127 if it is not found.
Every other command exits with 0 on success, 1 on failure, and 2 for a usage error.
.B diff
exits with 3 if a gate trips.
.SH SEE ALSO
The whole manual is in
.I share/doc/footfall
under the prefix where footfall is installed.
Start with
.IR tutorial.md .
.PP
.B footfall-mpi report
takes the options of
.BR "footfall report" ,
and spreads its work over the ranks of an MPI job.
In the names of the files that
.BR run ", " record " and " stat
write, %r is the rank, %p the pid and %h the host.
.PP
.BR perf (1),
.BR valgrind (1)
)";
}

std::string bash_completion(const Tool& tool) {
  std::string names;
  std::string commands;
  std::string values;
  for (const auto& command : tool.commands) {
    const CommandInfo info = command->info();
    std::string flags = "--help";
    for (const Option& option : options_of(*command)) {
      for (const std::string_view name : split(option.names, ',')) {
        flags += fmt::format(" {}", name);
        if (!option.value_name.empty() && !takes_path(option))
          values +=
              fmt::format("    '{} {}') words='{}' ;;\n", info.name, name, choices_of(option));
      }
    }
    names += info.name + " ";
    commands += fmt::format("    {}) flags='{}' ;;\n", info.name, flags);
  }
  return fmt::format(R"sh(# bash completion for footfall
_footfall() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} flags='' words='' i
  COMPREPLY=()
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] || continue
    ((i + 1 < COMP_CWORD)) || [[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  done
  case ${{COMP_WORDS[1]}} in
{}  esac
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}    *)
      if ((COMP_CWORD == 1)); then words='{}--help --version'
      elif [[ $word == -* ]]; then words=$flags
      else return; fi ;;
  esac
  compopt +o default 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _footfall footfall
)sh",
                     commands, values, names);
}

std::string zsh_completion(const Tool& tool) {
  std::string names;
  std::string cases;
  for (const auto& command : tool.commands) {
    const CommandInfo info = command->info();
    names += " \\\n    " + shell_words({info.name + ":" + info.summary});
    cases += fmt::format("  {}) _arguments -S '--help[Show the options]'", info.name);
    for (const Option& option : options_of(*command)) {
      const std::string choices = choices_of(option);
      const std::string value = option.value_name.empty()
                                    ? ""
                                    : fmt::format(":{}:{}", option.value_name,
                                                  takes_path(option) ? "_files"
                                                  : choices.empty()  ? " "
                                                                     : "(" + choices + ")");
      for (const std::string_view name : split(option.names, ','))
        cases += " \\\n    " +
                 shell_words({fmt::format("*{}[{}]{}", name, escaped(option.help, "[]:"), value)});
    }
    cases +=
        info.runs_program ? " \\\n    '*::program:_normal' ;;\n" : " \\\n    '*:input:_files' ;;\n";
  }
  return fmt::format(R"(#compdef footfall
if (( CURRENT == 2 )); then
  local -a names
  set -A names{}
  _describe command names
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish_completion(const Tool& tool) {
  std::string out;
  for (const auto& command : tool.commands) {
    const CommandInfo info = command->info();
    out += fmt::format("complete -c footfall -n __fish_use_subcommand -f -a {} -d '{}'\n",
                       info.name, escaped(info.summary, "'\\"));
    for (const Option& option : options_of(*command)) {
      out += fmt::format("complete -c footfall -n '__fish_seen_subcommand_from {}'", info.name);
      for (const std::string_view name : split(option.names, ','))
        out += name.starts_with("--") ? fmt::format(" -l {}", name.substr(2))
                                      : fmt::format(" -s {}", name.substr(1));
      if (!option.value_name.empty())
        out += takes_path(option) ? " -r" : " -x -a '" + choices_of(option) + "'";
      out += fmt::format(" -d '{}'\n", escaped(option.help, "'\\"));
    }
  }
  return out;
}

}  // namespace

}  // namespace footfall::cli

// Its arguments are where to write those four.
int main(int argc, char** argv) {
  using namespace footfall::cli;
  try {
    int next = 1;
    for (const auto write : {man_page, bash_completion, zsh_completion, fish_completion}) {
      if (next == argc) return kWrongCall;
      const std::filesystem::path path = argv[next++];
      std::filesystem::create_directories(path.parent_path());
      footfall::replace_file(path, write(footfall_tool()));
    }
    return 0;
  } catch (const std::exception& error) {
    footfall::say(error.what());
    return kFailure;
  }
}
