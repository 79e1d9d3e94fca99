#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <memory>

#include "capture/native/supervisor/arena.h"
#include "capture/native/supervisor/code_map.h"
#include "capture/native/supervisor/point_table.h"

namespace footfall::native {

// The translated code of one address space.
//
// Threads run while it changes. New code is complete, and footfall has its definitions, before one
// aligned store links it in. A block that is dropped is only unlinked and its memory is not reused,
// so a thread that is inside it can finish it.
class CodeCache {
 public:
  using Publish = std::function<void(std::vector<std::string> definitions)>;

  CodeCache(std::shared_ptr<Arena> arena, CodeMap map, const TranslationOptions& options,
            Publish publish);
  CodeCache(const CodeCache&) = delete;
  CodeCache& operator=(const CodeCache&) = delete;
  ~CodeCache();

  CodeMap& map() { return map_; }

  // The address of the translation of `pc`, which thread `tid` is about to run. With `is_indirect`,
  // indirect branches find it from now on. Throws Error if there is no room.
  uint64_t entry_for(uint64_t pc, bool is_indirect, const ProgramMemory& memory, pid_t tid);

  // Null if the address is none.
  const Point* point_at(uint64_t address) const { return points_.find(address); }

  // The block at `pc` has other bytes now.
  void drop_block(uint64_t pc);
  // As CodeMap::forget().
  void forget(uint64_t start, uint64_t end, bool is_gone);

 private:
  // All that leads to one of the program's addresses.
  struct Target {
    uint64_t entry = 0;   // 0 while it has no translation
    uint64_t trap = 0;    // where its links lead meanwhile
    uint64_t end_pc = 0;  // 0 until its first translation
    bool is_in_lookup = false;
    boost::container::small_vector<uint64_t, 2> incoming;
    boost::container::small_vector<Translation::Link, 2> outgoing;
  };
  // A block that has been translated, and is yet to be linked in.
  struct NewBlock {
    uint64_t pc;
    Target* target;
    uint64_t entry;
    std::optional<uint64_t> return_pc;
    size_t older_links;  // how many of its incoming links are from older code
  };

  Target& target_of(uint64_t pc);
  void begin_unit();
  Assembler room(size_t bytes);
  NewBlock add_block(BlockSource& source, std::vector<std::string>& definitions);
  void link_in(std::span<const NewBlock> blocks);
  void add_to_lookup(uint64_t pc);
  void add_link(const Translation::Link& link);
  uint64_t destination_of(uint64_t pc, Target& target);
  void aim(uint64_t field, uint64_t destination) const;
  void drop(uint64_t pc, Target& target);

  std::shared_ptr<Arena> arena_;
  CodeMap map_;
  TranslationOptions options_;
  Publish publish_;
  std::vector<uint64_t> units_;
  uint64_t free_ = 0;  // the next address in the last unit
  uint32_t next_id_ = kFirstBlockId;
  std::deque<Target> targets_;
  boost::unordered_flat_map<uint64_t, Target*> targets_by_pc_;
  std::map<uint64_t, std::vector<uint64_t>> blocks_by_page_;  // the pc of each that begins there
  PointTable points_;
};

}  // namespace footfall::native
