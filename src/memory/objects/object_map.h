// Who holds each address of one process image, now.
//
// Regions (mappings, variables, stacks) lie below, exact to the byte. Heap blocks lie above them,
// in steps of 8 bytes. Small blocks and the ends of large ones are painted into a shadow of their
// page, so that neither a lookup nor an allocation has to search. A direct-mapped table of pages
// joins the two layers.
#pragma once

#include <memory>
#include <span>

#include "memory/objects/range_map.h"

namespace footfall {

// Every ObjectId is below this.
constexpr ObjectId kMaxObjects = 1 << 19;

class ObjectMap {
 public:
  struct Block {
    uint64_t bytes = 0;
    ObjectId owner = 0;  // 0 if there is no block
  };

  ObjectMap();
  ObjectMap(const ObjectMap& other);
  ObjectMap& operator=(const ObjectMap&) = delete;
  ~ObjectMap();

  void find(std::span<const uint64_t> addresses, ObjectId* owners);

  // A range around the address that has one owner until take_changes() says otherwise. It is empty
  // where small blocks may come and go.
  RangeMap::Range steady_range_at(uint64_t address) const;
  // A range that covers all such changes since the last call.
  RangeMap::Range take_changes();

  RangeMap::Range region_at(uint64_t address) const;
  void set_region(const RangeMap::Range& range, const RangeMap::Displaced& displaced);
  // For memory that is mapped anew or unmapped, with any blocks still in it.
  void drop_blocks(uint64_t start, uint64_t end);

  void allocate(uint64_t address, const Block& block);
  // Returns what started at the address.
  Block free(uint64_t address);

 private:
  class Layers;
  std::unique_ptr<Layers> layers_;
};

}  // namespace footfall
