#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/catalog.h"

struct Dwfl_Module;

namespace footfall {

class DebugUnit;

// From addresses to source lines, by one ELF file's DWARF. Compilation units are read on demand.
class SourceMap {
 public:
  struct Listeners {
    // It is told of each file that a result may name, with its digest if there is one.
    std::function<void(const std::string& path, const std::string& digest)> on_file;
    // It is given a sentence on each file of debug information that cannot be read.
    std::function<void(const std::string& problem)> on_problem;
  };

  // A package of split units is looked for beside `path`, and in `folders`.
  SourceMap(Dwfl_Module* module, const std::string& path, const std::vector<std::string>& folders,
            Listeners listeners);
  ~SourceMap();

  bool is_empty() const;
  std::vector<DebugUnit*> units();
  // It is null where there is no debug information.
  DebugUnit* unit_at(uint64_t address);

  struct Frame {
    const char* inlined_function = nullptr;  // as a symbol would spell it
    SourceLine line;
  };

  // The line is the innermost one outside system headers, or the innermost if there is no other.
  // The function is the one of those headers that the line has inlined.
  Frame line_at(uint64_t address);

  // The file of the function that the address lies in, whatever was inlined there.
  std::string file_at(uint64_t address);

  // Innermost first. The last one has no inlined function.
  std::vector<Frame> frames_at(uint64_t address);

 private:
  class Units;
  std::unique_ptr<Units> units_;
};

}  // namespace footfall
