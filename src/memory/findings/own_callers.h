#pragma once

#include "memory/findings/explanation.h"
#include "memory/objects/call_tree.h"

namespace footfall {

// Finds which of the program's own functions is responsible for misses in runtime library code.
class UserCallerFinder {
 public:
  struct Caller {
    std::string name;
    bool has_all = false;  // the caller accounts for 99% of the misses, not just most
  };

  UserCallerFinder(const Catalog& catalog, const CallTree& tree, const CountTable& paths);

  // Returns the caller behind `misses` at one place and level. Call paths are counted per function,
  // so a caller is named only if all the others together account for under half of those misses.
  std::optional<Caller> of(const CodePlace& place, size_t level, uint64_t misses) const;

 private:
  const Catalog& catalog_;
  const CallTree& tree_;
  const CountTable& paths_;
  std::vector<FunctionId> innermost_;  // by path: its last function that is the program's own
};

}  // namespace footfall
