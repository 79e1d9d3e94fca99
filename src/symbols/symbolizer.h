// From code in a file to its function and source line, through libdw.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/descriptor.h"
#include "model/catalog.h"
#include "symbols/imports.h"
#include "symbols/unwinding.h"
#include "symbols/variables.h"

namespace footfall {

class DebugUnit;

// One file that holds code.
class Module {
 public:
  virtual ~Module() = default;
  // Code that no symbol holds gets a function with no name, in this module.
  virtual FunctionId function_at(uint64_t file_offset) = 0;
  // By an address as the file itself gives them.
  virtual FunctionId function_of_address(uint64_t address) = 0;
  virtual SourceLineId line_at(uint64_t file_offset) = 0;
  // The library's function that the user's line there has inlined, if there is one.
  virtual FunctionId inlined_at(uint64_t file_offset) = 0;
  // The functions that are inlined there, innermost first, and last the one that holds them. If
  // that has no symbol, it is named by where it starts.
  virtual std::vector<Place> frames_at(uint64_t file_offset) = 0;
  // The function that holds an address, named as by frames_at(), and where it starts if that is
  // known.
  struct Holder {
    FunctionId function{};
    std::optional<uint64_t> start;
  };
  virtual Holder holder_of(uint64_t address) = 0;
  // Of the symbols that are spelled so, or are demangled to that with or without their arguments.
  virtual std::set<uint64_t> addresses_named(std::string_view name) = 0;
  virtual SourceLineId line_of(uint64_t address) = 0;
  virtual std::optional<uint64_t> address_of(uint64_t file_offset) const = 0;
  virtual std::optional<uint64_t> offset_of(uint64_t address) const = 0;
  // Null without call frame information. It lives as long as the module.
  virtual const FrameRule* rule_at(uint64_t file_offset) = 0;

  // These two take addresses, and return null where there is none.
  virtual DebugUnit* unit_at(uint64_t address) = 0;
  virtual const ImportedSymbol* import_at(uint64_t slot) = 0;
  virtual bool has_lines() const = 0;
  virtual std::vector<DebugUnit*> units() = 0;
  // The address of the one variable of layout() that has this name, or 0.
  virtual uint64_t variable_named(const std::string& name) = 0;
  // From an address to the end of the file.
  virtual std::string_view bytes_from(uint64_t address) const = 0;

  struct Code {
    uint16_t machine = 0;  // as ELF numbers them
    uint64_t offset = 0;
    uint64_t address = 0;
    std::string_view bytes;
  };
  // All of the function that holds the offset; or no bytes.
  virtual Code code_at(uint64_t file_offset) = 0;

  // Addresses here are from the start of the loaded file.
  struct Layout {
    uint64_t start = 0;  // that start, as an address of the file's own
    uint64_t bytes = 0;
    uint64_t code_shift = 0;  // the address of its code, less the code's offset in the file
    std::vector<Variable> variables;
    // The functions of the runtime that are worth watching, with their kinds.
    std::vector<std::pair<uint64_t, uint32_t>> watched;
    bool has_restartable_sequences = false;
  };
  // `kind_of` says which those are, by their symbols. It must be the same in each call.
  using KindOf = std::optional<uint32_t> (*)(std::string_view symbol);
  virtual const Layout& layout(KindOf kind_of) = 0;

  std::set<std::string> problems;  // as Symbolizer::problems() gives them
};

struct Block;

// Fills in its places and its offset. `address` is the module's own for the block.
void place_block(Module& module, uint64_t address, Block& block);

class Symbolizer {
 public:
  // Separate debug files are looked for by build id and debug link: in `search_paths`, beside the
  // file, and under /usr/lib/debug. Never on the network.
  Symbolizer(Catalog& catalog, const std::vector<std::string>& search_paths);
  ~Symbolizer();

  // Starts to read this process's C library on another thread. Nearly every program uses the same
  // one, and unpacking its debug information takes longer than the rest of a short run. Call it
  // after starting the program, which would inherit the files that libdw opens.
  void read_c_library_ahead();

  // Reads a file once, however many processes map it. If `file` is not open, the path and inode
  // must lead to one that was read before or is still there; failing that, or if it is not ELF, the
  // module names nothing but itself. The result lives as long as the symbolizer.
  Module& open(const std::string& path, uint64_t inode, Descriptor file);

  // Returns a sentence on each file of debug information that could not be read.
  std::vector<std::string> problems() const;

 private:
  // Path, inode, time of the last change in nanoseconds, and size.
  using Version = std::tuple<std::string, uint64_t, int64_t, int64_t>;

  struct ReadAhead;

  static Version version_of(const std::string& path, uint64_t inode, const Descriptor& file);

  Catalog& catalog_;
  std::vector<std::string> folders_;
  std::string debug_path_;
  std::map<Version, std::unique_ptr<Module>> modules_;
  std::unique_ptr<ReadAhead> ahead_;
};

}  // namespace footfall
