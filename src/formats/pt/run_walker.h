// Reads a run's instructions from their binary, and makes blocks of them with names and lines.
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

  // Of the binaries that were used and may be the wrong ones.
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
