#pragma once

#include <map>

#include "base/bytes.h"
#include "memory/run_counts.h"

namespace footfall {

// Serialises `counts`, together with the names that its ids refer to.
void pack_counts(ByteWriter& out, const Catalog& catalog, const RunCounts& counts);

// Adds up the counts of different process images, each made with a catalog of its own. A report on
// the sum does not depend on their order or grouping, and is the one that a single pass would give.
class CountMerger {
 public:
  // Adds the counts that one call of pack_counts() wrote.
  void add(ByteReader& in);

  const Catalog& catalog() const { return catalog_; }
  RunCounts& counts() { return counts_; }

 private:
  class Part;

  Catalog catalog_;
  RunCounts counts_;
  std::map<std::tuple<PathId, FunctionId, bool>, PathId> paths_;  // by parent, function and cut
};

}  // namespace footfall
