#pragma once

#include <map>

#include "analysis/tally/tally.h"
#include "base/bytes.h"

namespace footfall {

// With the names behind its ids.
void pack_tally(ByteWriter& out, const Catalog& catalog, const MemoryTally& tally);

// Adds up the tallies of different process images, each made with a catalog of its own. A report on
// the sum does not depend on their order or grouping, and is the one that a single pass would give.
class TallySum {
 public:
  // Takes one that pack_tally() wrote.
  void add(ByteReader& in);

  const Catalog& catalog() const { return catalog_; }
  const MemoryTally& tally() const { return tally_; }

 private:
  class Part;

  Catalog catalog_;
  MemoryTally tally_;
  std::map<std::tuple<PathId, FunctionId, bool>, PathId> paths_;  // by parent, function and cut
};

}  // namespace footfall
