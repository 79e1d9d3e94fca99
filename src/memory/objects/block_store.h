#pragma once

#include <deque>

#include "base/zeroed_array.h"
#include "model/execution.h"

namespace footfall {

// Keeps the latest definition of each block of one process image, without `places` and
// `function_offset`. A large program has many blocks and few are wanted again, so they are kept in
// one array of bytes.
class BlockStore {
 public:
  void define(BlockId id, const Block& block);

  uint64_t address_of(BlockId id) const { return entries_[id].address; }
  Block copy_of(BlockId id) const;
  // For a block that is wanted often.
  const Block& operator[](BlockId id) {
    if (entries_[id].kept == 0) [[unlikely]] {
      kept_.push_back(copy_of(id));
      entries_[id].kept = kept_.size();
    }
    return kept_[entries_[id].kept - 1];
  }

 private:
  struct Entry {
    uint64_t address;
    uint64_t start;  // in bytes_
    uint32_t room;
    uint32_t kept;  // 1 plus an index into kept_, or 0
  };

  ZeroedArray<Entry> entries_;
  ZeroedArray<std::byte> bytes_;
  std::deque<Block> kept_;
};

}  // namespace footfall
