// A call tree as the HTML page's flame graph needs it. web/src/call-tree.ts reads the result.
#pragma once

#include "model/catalog.h"
#include "output/section.h"

namespace footfall {

struct FlamePath {
  size_t depth;
  const Function* function;
  bool is_inlined;
  std::vector<uint64_t> values;  // one for each metric, with those of the callees
};

struct FlameTree {
  std::vector<uint64_t> totals;    // one for each metric
  std::vector<FlamePath> paths{};  // depth first, so each follows its caller
  // Each function's values over all of its paths, if `paths` lacks some. Their depths are unused.
  std::vector<FlamePath> functions{};
};

// Keeps the `most` heaviest paths, which form a tree because no path outweighs its caller. Each
// function's total is taken before the cut, so that a search finds the whole of it.
Json flame_json(const FlameTree& tree, size_t most);

}  // namespace footfall
