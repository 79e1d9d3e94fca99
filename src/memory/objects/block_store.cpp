#include "memory/objects/block_store.h"

#include <algorithm>

namespace footfall {

namespace {

// It comes before the block's lengths, code and accesses.
struct StoredBlock {
  std::optional<RecordedValue> stack_pointer;
  FunctionId function{};
  SourceLineId last_source_line{};
  uint32_t instructions = 0;
  uint32_t code_bytes = 0;
  uint32_t accesses = 0;
  BlockExit exit{};
  uint8_t record_words = 0;
  uint8_t retired = 0;
  bool is_32_bit = false;
};

}  // namespace

void BlockStore::define(BlockId id, const Block& block) {
  const StoredBlock head{block.stack_pointer,
                         block.function,
                         block.last_source_line,
                         static_cast<uint32_t>(block.lengths.size()),
                         static_cast<uint32_t>(block.code.size()),
                         static_cast<uint32_t>(block.accesses.size()),
                         block.exit,
                         block.record_words,
                         block.retired,
                         block.is_32_bit};
  const std::array<std::span<const std::byte>, 4> parts = {
      std::as_bytes(std::span(&head, 1)), std::as_bytes(std::span(block.lengths)),
      std::as_bytes(std::span(block.code)), std::as_bytes(std::span(block.accesses))};
  uint32_t size = 0;
  for (const std::span<const std::byte> part : parts) size += part.size();

  entries_.grow(id + size_t{1});
  Entry& entry = entries_[id];
  entry.address = block.address;
  if (size > entry.room) {
    entry.start = bytes_.size();
    entry.room = std::max(size, 2 * entry.room);
    bytes_.grow(entry.start + entry.room);
  }
  std::byte* next = &bytes_[entry.start];
  for (const std::span<const std::byte> part : parts) next = std::ranges::copy(part, next).out;
  if (entry.kept != 0) kept_[entry.kept - 1] = copy_of(id);
}

Block BlockStore::copy_of(BlockId id) const {
  const std::byte* next = &bytes_[entries_[id].start];
  const auto take = [&next](auto items) {
    const std::span<std::byte> bytes = std::as_writable_bytes(items);
    std::copy_n(std::exchange(next, next + bytes.size()), bytes.size(), bytes.begin());
  };
  StoredBlock head;
  take(std::span(&head, 1));
  Block block;
  block.address = entries_[id].address;
  block.function = head.function;
  block.exit = head.exit;
  block.record_words = head.record_words;
  block.retired = head.retired;
  block.stack_pointer = head.stack_pointer;
  block.last_source_line = head.last_source_line;
  block.is_32_bit = head.is_32_bit;
  block.lengths.resize(head.instructions);
  block.code.resize(head.code_bytes);
  block.accesses.resize(head.accesses);
  take(std::span(block.lengths));
  take(std::span(block.code));
  take(std::span(block.accesses));
  return block;
}

}  // namespace footfall
