// Names a running program's data from its binaries: each allocation's site, variable and type, and
// the type of each static variable.
#pragma once

#include <memory>

#include "model/allocation_sites.h"
#include "symbols/symbolizer.h"

namespace footfall {

// It is the catalog's namer for as long as it exists.
class DataNamer final : public AllocationNamer {
 public:
  explicit DataNamer(Catalog& catalog);
  ~DataNamer() override;

  // Call this for each block that ends in a call. `address` is the module's own for the block.
  void note_call(const Block& block, Module& module, uint64_t address);
  // The same for a call that has been found on a stack. `address` is the module's own to return to.
  void note_call(const Frame& call, Module& module, uint64_t address);
  AllocationSite site_of(std::span<const Frame> frames, Delivery delivery) override;

  struct Search {
    AllocationSite site;
    size_t frames = 0;  // the innermost that decide it; one more than there are, if it wants more
  };
  Search search(std::span<const Frame> frames, Delivery delivery);

  // The static variables that a unit defines or declares, by the module's addresses. Several units
  // may have the same list.
  const std::vector<std::pair<uint64_t, LabelId>>& static_variables(Module& module,
                                                                    DebugUnit& unit);

  // A label that has only the type that the instruction reaches through a pointer, or else none.
  // `address` is the module's own.
  LabelId type_accessed_at(Module& module, uint64_t address);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace footfall
