// The commands that a profiler's Python driver builds. python/footfall/_drivers finds them in the
// driver's source, and this is the side that asks it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/environment.h"
#include "metadata/files.h"
#include "metadata/python_process.h"
#include "metadata/table.h"

namespace footfall {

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
  std::vector<std::string> unread_uses;  // the strings that statements with syntax errors use
};

// Starts Python for the first driver, and keeps it for the others.
class DriverReader {
 public:
  // Hides credentials unless the policy is kAll. Throws NoPython, or Error if the file cannot be
  // read.
  Driver read(const std::string& path, EnvironmentPolicy policy);

 private:
  std::optional<PythonProcess> python_;
};

}  // namespace footfall
