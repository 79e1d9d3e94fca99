// From the words of a command line to a command's exit status.
#pragma once

#include "cli/command.h"

namespace footfall::cli {

struct Tool {
  std::string name;
  std::string summary;  // what follows its name in a sentence
  std::string examples;
  std::vector<std::unique_ptr<Command>> commands;
};

// `footfall` itself.
Tool footfall_tool();

// Whatever goes wrong is said, and gives a status.
int run_tool(const Tool& tool, std::vector<std::string> words);

}  // namespace footfall::cli
