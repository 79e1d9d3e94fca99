// Blocks, call stacks and events inside a section, written and read side by side.
//
// A section carries the names that it needs. A text, function or line is written as its number in
// the section; the next unused number is followed by its definition.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"
#include "model/execution.h"

namespace footfall::ffr {

class SectionWriter : public ByteWriter {
 public:
  explicit SectionWriter(const Catalog& catalog) : catalog_(&catalog) {}

  void block(const Block& block);
  void places(const Block& block);
  // Returns whether any access is in an inlined function of a library.
  bool inlined(const Block& block);
  // Keeps the innermost frames, if there are more than `most`.
  void stack(std::span<const Frame> frames, size_t most);
  void event(const Event& event);

  // Writes the key's number, and says whether its definition must follow.
  template <class Key>
  bool is_new(std::unordered_map<Key, uint32_t>& numbers, const Key& key) {
    const auto [found, added] = numbers.try_emplace(key, numbers.size());
    varint(found->second);
    return added;
  }
  void name(const std::string& text);
  void function(FunctionId id);
  void line(SourceLineId id);

  // How much memory a reader needs for the section.
  size_t weight() const { return size() + name_bytes_; }

 private:
  const Catalog* catalog_;
  std::unordered_map<std::string, uint32_t> texts_;
  std::unordered_map<FunctionId, uint32_t> functions_;
  std::unordered_map<SourceLineId, uint32_t> lines_;
  size_t name_bytes_ = 0;
  uint64_t last_block_end_ = 0;
};

// Reads a number, and the definition too if the number is the next unused one.
template <class Entry, class Define>
Entry numbered(ByteReader& in, std::vector<Entry>& entries, Define define) {
  const size_t number = in.varint(entries.size());
  if (number == entries.size()) entries.push_back(define());
  return entries[number];
}

// How the kState section of a kExecution chunk starts.
struct ChunkState {
  uint64_t image = 0;
  uint64_t index = 0;  // among the image's chunks
  uint32_t flags = 0;
  uint64_t accesses_before = 0;
  uint64_t accesses = 0;
  uint64_t parent_plus_1 = 0;

  static ChunkState read(ByteReader& in) {
    return {in.varint(), in.varint(), in.varint<uint32_t>(), in.varint(), in.varint(), in.varint()};
  }
};

// Every method throws BadData.
class SectionReader : public ByteReader {
 public:
  SectionReader(std::string_view bytes, Catalog& catalog) : ByteReader(bytes), catalog_(catalog) {}

  void block(Block& block);
  void places(Block& block);
  void inlined(Block& block);
  void stack(std::vector<Frame>& frames);
  // An entry of the kEvents section, after its number of records. It is either an event, whose text
  // lives as long as the section and whose caller is in `frames`, or else a whole stack.
  std::optional<Event> event(std::vector<Frame>& frames);
  std::string name();
  FunctionId function();
  SourceLineId line();

 private:
  RecordedValue value();

  Catalog& catalog_;
  std::vector<std::string_view> texts_;
  std::vector<FunctionId> functions_;
  std::vector<SourceLineId> lines_;
  size_t name_bytes_ = 0;
  uint64_t last_block_end_ = 0;
};

}  // namespace footfall::ffr
