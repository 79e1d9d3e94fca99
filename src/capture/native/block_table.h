#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <set>

#include "capture/engine/capture.h"
#include "capture/engine/loaded_module.h"
#include "capture/native/protocol/messages.h"
#include "symbols/name_list.h"

namespace footfall::native {

// What the images of one run share.
struct RunContext {
  const CaptureOptions& options;
  Catalog& catalog;
  Losses& losses;
  std::function<LoadedModule(const NewModule&)> open_module;
  DataNamer namer{catalog};
  std::deque<LoadedModule> modules{};  // by id
  SystemTimeMeter system_time{};
  bool has_read_input = false;  // These two are as in ThreadControl, for any thread that has ended.
  bool has_received = false;
};

// The packed definitions of a space's blocks, from kFirstBlockId on.
using PackedBlocks = std::deque<std::string>;

// Each entry's place depends on the last one's header, and lies in another core's cache.
inline void prefetch_ahead(const uint64_t* entry) { __builtin_prefetch(entry + 256, 1); }

// Turns the entries of an image's blocks into the records of its sink.
//
// The supervisor translates more blocks than ever run. So a block is named, numbered and defined
// only when its first entry comes.
class BlockTable {
 public:
  BlockTable(RunContext& context, uint32_t pid, std::shared_ptr<const PackedBlocks> packed,
             ExecutionSink& sink);

  // Gives each entry from `entry` on the header of a record, for as long as that is all that it
  // needs. Returns the first that needs more, or that is at or beyond `stop`. `end` is that of all
  // entries.
  uint64_t* renumber(uint64_t* entry, const uint64_t* stop, const uint64_t* end) const {
    const std::span<const Headers> known = headers_;
    while (entry < stop) {
      prefetch_ahead(entry);
      const uint64_t header = *entry;
      const uint64_t id = record_block(header);
      const size_t words = leading_words(entry);
      if (id >= known.size()) break;
      if (known[id].of_entry == header) [[likely]] {
        *entry = known[id].of_record;
      } else if (known[id].of_entry != (header | kIsMasked) || entry + words > end ||
                 !rewrite_lanes(masked_[known[id].of_record], entry)) {
        break;
      }
      entry += words;
    }
    return entry;
  }

  // For an entry at which renumber() stopped. Returns true if renumber() can take it now. Otherwise
  // its records wait for the next execute(), after those that come `before` it. Throws BadData.
  bool take(std::span<const uint64_t> before, const uint64_t* entry);

  // Gives the sink the records that wait, and then these.
  void execute(std::span<const uint64_t> records) {
    if (records_.empty() && !records.empty()) return sink_.execute(records);
    records_.insert(records_.end(), records.begin(), records.end());
    flush();
  }

  // Whether the block's definition has come from the supervisor.
  bool knows(uint64_t header) const { return id_of(header) - kFirstBlockId < packed_->size(); }

 private:
  // With this bit in `of_entry`, `of_record` is an index into masked_.
  static constexpr uint32_t kIsMasked = 1U << 31;

  struct Headers {
    uint32_t of_entry = UINT32_MAX;  // No entry in use has this one.
    uint32_t of_record = 0;
  };
  // An instruction whose lanes are enabled by a k register.
  struct Masked {
    LaneShape shape;
    uint32_t lane_bytes = 0;
    std::array<uint32_t, 65> headers{};  // by the number of lanes in a single row; 0 if unknown
  };
  // A block whose entries each become other records.
  struct Expanded {
    BlockDefinition definition;
    boost::unordered_flat_map<uint64_t, uint64_t> parts;  // the header of each, by its own key
  };
  using Accesses = std::vector<AccessDefinition>;

  static uint32_t id_of(uint64_t header) { return static_cast<uint32_t>(header) >> 8; }

  static bool rewrite_lanes(const Masked& masked, uint64_t* entry);
  Masked& masked_for(const BlockDefinition& definition, uint64_t header);
  BlockDefinition unpacked(uint32_t id) const;
  uint64_t define(const BlockDefinition& definition, size_t retired);
  template <class Change>
  uint64_t part(Expanded& block, uint64_t key, size_t retired, Change change);
  void add_cut_block(Expanded& block, const uint64_t* entry, size_t completed);
  void add_steps(Expanded& block, const uint64_t* entry);
  void add_lanes(Expanded& block, const uint64_t* entry);
  void add_access(Expanded& block, uint64_t address, uint32_t size, size_t retired);
  void add_retirement(Expanded& block);
  void flush();

  RunContext& context_;
  std::shared_ptr<const PackedBlocks> packed_;
  ExecutionSink& sink_;
  JitNames generated_names_;
  std::vector<Headers> headers_;  // by the supervisor's id
  std::vector<Masked> masked_;
  boost::unordered_flat_map<uint32_t, Expanded> expanded_;
  std::set<uint32_t> announced_modules_;
  std::set<const void*> announced_units_;
  std::vector<uint64_t> records_;  // Each call of the sink costs as much as copying many.
  Block block_;                    // reused, to keep its vectors
  BlockId last_id_ = 0;
};

}  // namespace footfall::native
