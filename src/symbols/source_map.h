#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/catalog.h"

struct Dwfl_Module;

namespace footfall {

// From addresses to source lines, by one ELF file's DWARF. Compilation units are read on demand.
class SourceMap {
 public:
  // Is told of each file that a result may name, with its digest if the debug information has one.
  using FileListener = std::function<void(const std::string& path, const std::string& digest)>;

  SourceMap(Dwfl_Module* module, FileListener listener);
  ~SourceMap();

  // The innermost inlined frame outside system headers, or the innermost if there is no other.
  // Empty where there is no debug information.
  SourceLine line_at(uint64_t address);

  // The file of the function that the address lies in, whatever was inlined there.
  std::string file_at(uint64_t address);

  struct Frame {
    const char* inlined_function;  // as a symbol would spell it; null in the last frame
    SourceLine line;
  };
  // Innermost first.
  std::vector<Frame> frames_at(uint64_t address);

 private:
  class Units;
  std::unique_ptr<Units> units_;
};

}  // namespace footfall
