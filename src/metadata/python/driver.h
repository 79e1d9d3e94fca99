// The commands that a profiler's Python driver builds, read from its source.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metadata/environment.h"
#include "metadata/files.h"
#include "metadata/table.h"

namespace footfall::python {

constexpr std::string_view kDriverSuffix = "_profilers.py";

// All that a driver does with one program.
struct CommandGroup {
  std::string program;                          // empty if the source does not tell
  std::vector<std::string> flags;               // each once
  std::vector<std::vector<std::string>> lines;  // with {placeholders}
};

struct Driver {
  // The profiler's own command has the name of the file, as "drio" for drio_profilers.py, and any
  // other that of its program.
  Table<CommandGroup> groups;
  Table<std::string> options;      // an attribute or variable, and its key or its fixed text
  Table<std::string> environment;  // what it sets
  std::vector<Doubt> doubts;
};

// Throws Error only if the file cannot be read. Unless the policy is kAll, a variable that is
// named like a credential stays a placeholder.
Driver read_driver(const Files& files, const std::string& path, EnvironmentPolicy policy);

}  // namespace footfall::python
