// Maps each address of one process image to the object that currently owns it.
//
// The lower layer holds regions (mappings, variables, stacks), exact to the byte. The upper layer
// holds heap blocks, in granules of 8 bytes. Small blocks and the ends of large ones are written to
// a shadow of their page, so that neither a lookup nor an allocation has to search. A direct-mapped
// table of pages joins the two layers.
#pragma once

#include <bit>
#include <memory>

#include "memory/objects/element_ranges.h"
#include "memory/objects/range_map.h"
#include "model/owner_finder.h"

namespace footfall {

// Every ObjectId is below this.
constexpr ObjectId kMaxObjects = 1 << 19;

class ObjectMap {
  class Layers;

 public:
  static constexpr uint64_t kPage = 4096;
  static constexpr uint64_t kGranule = 8;
  static constexpr size_t kTableEntries = 1 << 15;

  // A shadow has a word for each granule. Its low bits are the owner of the block there, or 0. The
  // rest are a code, in one of three ranges that begin at these numbers.
  static constexpr uint32_t kSizeCode = 1;  // It starts a small block of that size.
  // The same, and the block starts with an element whose fields are followed.
  static constexpr uint32_t kOriginCode = kSizeCode + kPage;
  // It is so many granules after the first such element.
  static constexpr uint32_t kDistanceCode = kOriginCode + kPage / 2;

  struct PageEntry {
    uint64_t last_address;   // of the page; 0 if the entry is empty
    const uint32_t* blocks;  // its shadow
    const ObjectId* below;   // the region's owner for each byte, or a pointer to `uniform`
    uint32_t below_mask;
    ObjectId uniform;
  };

  // Looks up owners in a hot loop.
  class Finder {
   public:
    Finder(Layers& layers, PageEntry* table) : layers_(&layers), table_(table) {}

    ObjectId find(uint64_t address) const {
      const PageEntry& entry = entry_at(address);
      const ObjectId block = entry.blocks[address % kPage / kGranule] % kMaxObjects;
      const ObjectId below = entry.below[address & entry.below_mask];
      return block != 0 ? block : below;
    }

    void prefetch(uint64_t address) const {
      const auto shadow =
          reinterpret_cast<uintptr_t>(table_[address / kPage % kTableEntries].blocks);
      __builtin_prefetch(
          std::bit_cast<const void*>(shadow + address % kPage / kGranule * sizeof(uint32_t)));
    }

    // Returns the address of the first element of a small block, or else 0. Call find() first.
    uint64_t origin_in_small_block(uint64_t address) const {
      const PageEntry& entry = table_[address / kPage % kTableEntries];
      const uint32_t code = entry.blocks[address % kPage / kGranule] / kMaxObjects;
      const uint64_t granules = code - std::min(code, kDistanceCode);
      return code >= kOriginCode ? (address / kGranule - granules) * kGranule : 0;
    }

    // Returns the addresses around this one, within its aligned 64 bytes, for which both of those
    // give the same.
    RangeMap::Range run_at(uint64_t address) const;

   private:
    const PageEntry& entry_at(uint64_t address) const {
      PageEntry& entry = table_[address / kPage % kTableEntries];
      if (entry.last_address != (address | (kPage - 1))) [[unlikely]] {
        load(*layers_, entry, address / kPage);
      }
      return entry;
    }
    static void load(Layers& layers, PageEntry& entry, uint64_t page);

    Layers* layers_;
    PageEntry* table_;
  };

  struct Block {
    uint64_t bytes = 0;
    ObjectId owner = 0;   // 0 if there is no block
    uint64_t origin = 0;  // the address of its first element, if that has fields
  };

  ObjectMap();
  ObjectMap(const ObjectMap& other);
  ObjectMap& operator=(const ObjectMap&) = delete;
  ~ObjectMap();

  Finder finder();
  // It has the elements of all but small blocks.
  ElementRanges& elements();
  void add_elements(uint64_t origin, uint64_t end);

  // Returns a range around the address that keeps one owner until a change ends steady ranges. The
  // range is empty in a page that has, or has lately had, small blocks.
  RangeMap::Range steady_range_at(uint64_t address) const;
  // Returns ranges that cover every change since the last call. They last until the next change.
  std::span<const OwnerFinder::Change> take_changes();

  RangeMap::Range region_at(uint64_t address) const;
  void set_region(const RangeMap::Range& range, const RangeMap::Displaced& displaced);
  // Discards the heap blocks in memory that is being unmapped or mapped again.
  void drop_blocks(uint64_t start, uint64_t end);

  // Frees every block, and tells of each.
  void forget_blocks(const std::function<void(const Block&)>& on_free);

  void allocate(uint64_t address, const Block& block);
  // Returns the block that started at the address.
  Block free(uint64_t address);

 private:
  std::unique_ptr<Layers> layers_;
};

}  // namespace footfall
