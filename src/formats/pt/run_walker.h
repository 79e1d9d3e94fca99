// Disassembles a run into blocks, with their function names and source lines.
#pragma once

#include "formats/pt/piece_decoder.h"
#include "symbols/name_list.h"

namespace footfall::pt {

class RunWalker {
 public:
  RunWalker(const CodeSpaces& spaces, BinaryFinder& finder, Catalog& catalog)
      : spaces_(spaces), finder_(finder), catalog_(catalog) {}

  // Throws BadData if the code does not lead to the run's end.
  std::vector<Block> blocks_of(const Run& run);

  // Returns a warning for each binary that was used and may not be the one that ran.
  std::vector<std::string> doubts() const;

 private:
  struct Names {
    Module* code = nullptr;
    Module* symbols = nullptr;
    std::unique_ptr<KernelNames> kernel;
  };

  const Names& names_of(const CodeFile& file);
  void name(const MappedCode& code, Block& block);

  const CodeSpaces& spaces_;
  BinaryFinder& finder_;
  Catalog& catalog_;
  std::map<const CodeFile*, Names> names_;
};

}  // namespace footfall::pt
