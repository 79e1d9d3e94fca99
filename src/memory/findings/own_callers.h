#pragma once

#include "memory/findings/explanation.h"
#include "memory/objects/call_tree.h"

namespace footfall {

// Tells which of the program's own functions leads to some misses in the runtime's code.
class OwnCallers {
 public:
  struct Caller {
    std::string name;
    bool has_all = false;  // 99% of the misses, and not just most of them
  };

  OwnCallers(const Catalog& catalog, const CallTree& tree, const CountTable& paths);

  // For `misses` of a level at one place. Call paths are known only by function, so a caller is
  // named only if all the others together are too small to account for half of those misses.
  std::optional<Caller> of(const CodePlace& place, size_t level, uint64_t misses) const;

 private:
  const Catalog& catalog_;
  const CallTree& tree_;
  const CountTable& paths_;
  std::vector<FunctionId> innermost_;  // by path: its last function that is the program's own
};

}  // namespace footfall
