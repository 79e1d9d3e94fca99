// Maps each address of one process image to the object that currently owns it.
//
// The lower layer holds regions (mappings, variables, stacks), exact to the byte. The upper layer
// holds heap blocks, in granules of 8 bytes. Small blocks and the ends of large ones are written to
// a shadow of their page, so that neither a lookup nor an allocation has to search. A direct-mapped
// table of pages joins the two layers.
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

  // Returns a range around the address that keeps one owner until take_changes() reports it. The
  // range is empty where small blocks may be allocated and freed.
  RangeMap::Range steady_range_at(uint64_t address) const;
  // Returns a range that covers every change to a steady range since the last call.
  RangeMap::Range take_changes();

  RangeMap::Range region_at(uint64_t address) const;
  void set_region(const RangeMap::Range& range, const RangeMap::Displaced& displaced);
  // Discards the heap blocks in memory that is being unmapped or mapped again.
  void drop_blocks(uint64_t start, uint64_t end);

  void allocate(uint64_t address, const Block& block);
  // Returns the block that started at the address.
  Block free(uint64_t address);

 private:
  class Layers;
  std::unique_ptr<Layers> layers_;
};

}  // namespace footfall
