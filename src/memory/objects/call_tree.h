#pragma once

#include <memory>
#include <vector>

#include "base/zeroed_array.h"
#include "model/accesses.h"
#include "model/count_table.h"

namespace footfall {

// Every call path that has run, in any thread or process. Path 0 is the root. Direct recursion does
// not lengthen a path, and a tail call replaces the calling function.
class CallTree {
  struct Recent;

 public:
  struct alignas(32) Node {
    // These counts exclude the callees. One vector addition takes all four.
    uint64_t accesses = 0;
    uint64_t writes = 0;
    uint64_t instructions = 0;
    uint64_t entries = 0;

    PathId parent = 0;
    FunctionId function{};
    uint32_t depth = 0;
    bool is_cut = false;  // stands for all of the parent's callees beyond the tree's limits
  };

  static constexpr size_t kMaxDepth = 1000;
  static constexpr size_t kMaxPaths = 1 << 19;

  CallTree();
  ~CallTree();

  // Finds the paths that were lately asked for, in a hot loop.
  class Finder {
   public:
    explicit Finder(CallTree& tree) : recent_(tree.recent_.data()) {}

    // Returns null if child() must be asked.
    const PathId* find(PathId parent, FunctionId function) const {
      const uint64_t key = key_of(parent, function);
      const Recent& recent = recent_[place_of(key)];
      return recent.key == key ? &recent.path : nullptr;
    }

   private:
    const Recent* recent_;
  };

  PathId child(PathId parent, FunctionId function) {
    const uint64_t key = key_of(parent, function);
    Recent& recent = recent_[place_of(key)];
    if (recent.key != key) recent = {key, find_or_add(parent, function)};
    return recent.path;
  }

  // Sets the instructions, reads and writes of each path.
  void put_counts(CountTable& paths) const;

  // A parent comes before its children.
  std::vector<Node> nodes;

 private:
  static constexpr unsigned kRecentBits = 15;

  struct Recent {
    uint64_t key;
    PathId path;
  };
  struct Index;

  static uint64_t key_of(PathId parent, FunctionId function) {
    return (uint64_t{parent} << 32) + static_cast<uint32_t>(function) + 1;
  }
  static size_t place_of(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> (64 - kRecentBits); }

  PathId find_or_add(PathId parent, FunctionId function);

  ZeroedArray<Recent> recent_;
  std::unique_ptr<Index> index_;
};

}  // namespace footfall
