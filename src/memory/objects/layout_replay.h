// Moves each access to where it would be if a type had another layout. docs/data.md has the method.
//
// A block that changes its size is put in an unused part of the address space, at its old address
// times the ratio of the sizes. So neighbours stay neighbours, and reused memory is reused.
// A small block is then nudged to the offset in a cache line that it would have on a heap in which
// the blocks before it had changed their sizes too.
#pragma once

#include <functional>
#include <optional>

#include "memory/objects/site_refiner.h"

namespace footfall {

// Each process image has its own. A forked child starts from a copy.
class LayoutReplay {
 public:
  LayoutReplay(const LayoutChange& change, Catalog& catalog) : change_(change), catalog_(catalog) {}

  void add(const TypedBlock& block, const Objects& objects);
  // What a change to the mappings means for the moved arrays.
  std::vector<Event> mirrors_of(const Event& event) const;

  // Gives `take` the accesses of a batch with plain sites, in batches with refined ones.
  void move(const AccessBatch& batch, SiteRefiner& refiner,
            const std::function<void(const AccessBatch&)>& take);

  struct Piece {
    uint64_t address;
    uint32_t bytes;
  };
  // An access to several fields may come apart.
  const std::vector<Piece>& pieces_of(Piece access, ObjectTracker& objects);

 private:
  struct Ratio {
    uint64_t new_bytes;
    uint64_t old_bytes;
    uint64_t scaled(uint64_t address, size_t array) const;
  };
  struct Placement {
    std::array<uint64_t, 2> origins;  // in each array
    uint64_t elements;
  };
  struct PageMove {
    Ratio ratio;
    uint64_t nudge;
  };
  struct ChangedObject {
    uint64_t header_bytes;  // before the first element, such as a list's links
    bool has_table_of_blocks;
  };
  enum class Role : uint8_t { kUnknown, kUnchanged, kChanged, kAllocator };

  Role& role_of(ObjectId object, const Objects& objects);
  uint64_t new_origin(const TypedBlock& block, uint64_t elements, size_t array, bool is_heap);
  uint64_t nudge_of(uint64_t old_start, uint64_t new_start, const Ratio& chunks);
  std::optional<uint64_t> moved_header(uint64_t address, ObjectId object) const;
  void add_access(uint64_t address, SiteId id, ObjectTracker& objects);
  void cut(Piece access, uint64_t origin, const Placement& placement);

  const LayoutChange& change_;
  Catalog& catalog_;
  std::vector<Role> roles_;                                    // by object
  boost::unordered_flat_map<uint64_t, Placement> placements_;  // by the old origin
  boost::unordered_flat_map<uint64_t, PageMove> pages_;        // where small blocks have moved from
  boost::unordered_flat_map<uint64_t, uint64_t> growth_;       // of the blocks so far, by heap
  boost::unordered_flat_map<ObjectId, ChangedObject> changed_;
  boost::unordered_flat_map<uint64_t, SiteId> resized_;  // by site and size
  std::vector<Piece> pieces_;
  std::vector<uint64_t> addresses_;
  std::vector<SiteId> sites_;
  std::vector<PathId> paths_;
  std::vector<uint16_t> path_starts_;
};

}  // namespace footfall
