// A chunk's records as two streams, written and read side by side: the number of each record's
// block, and each of its other words as the difference from that block's last time.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/zeroed_array.h"
#include "formats/ffr/layout.h"
#include "model/call_stack.h"
#include "model/execution.h"

namespace footfall::ffr {

// A section that hot code fills through a pointer.
struct RawSection {
  ZeroedArray<char> bytes;
  size_t used = 0;

  // Where to write up to `more` bytes.
  char* room(size_t more) {
    bytes.grow(used + more);
    return bytes.data() + used;
  }
};

class RecordEncoder {
 public:
  void define(BlockId id, const Block& block);

  // Gives the block of the record at `record` a number in this chunk, unless it has one.
  // Returns its definition if it did.
  const Block* adopt(const uint64_t* record, const uint64_t* end);

  // Takes some records from `record` on, stopping short of any block with no number, and follows
  // their calls on `stack`. Returns the first that it did not take, and adds to `accesses`.
  const uint64_t* encode(const uint64_t* record, const uint64_t* end, CallStack& stack,
                         uint64_t& accesses);

  size_t block_count() const { return adopted_.size(); }
  size_t record_count() const { return sections_[0].used / sizeof(uint16_t); }
  size_t value_bytes() const { return sections_[1].used; }
  std::span<RawSection> sections() { return sections_; }

  // Forgets the numbers and the last values, once the sections have been taken.
  void start_chunk();

 private:
  static constexpr size_t kNearValues = 4;

  struct alignas(64) Entry {
    std::array<uint64_t, kNearValues> last_values{};  // the first of them
    // With the record's word `stack_word` this gives the stack pointer, plus 1 after a call.
    uint64_t stack_offset = 0;
    uint64_t usual_header = UINT64_MAX;  // It is set once it has a number, if it has few values.
    uint32_t far_values = 0;             // the place of any others in far_values_
    uint16_t number = 0;                 // from 1
    uint16_t record_words = kUndefinedBlockWords;
    uint32_t accesses = 0;
    uint8_t moves_stack = 0;
    uint8_t stack_word = 0;
  };
  struct Step;

  void subtract(const uint64_t* record, const uint64_t* end, Step& step);
  void subtract_slowly(Entry& entry, const uint64_t* record, uint64_t* changes);
  void follow_calls(std::span<const uint64_t*> records, CallStack& stack) const;

  std::vector<Entry> entries_;  // these three by block id
  std::vector<StackEffect> effects_;
  std::vector<Block> definitions_;
  std::vector<BlockId> adopted_;
  std::vector<uint64_t> far_values_;
  std::array<RawSection, 2> sections_;
};

// Every method throws BadData.
class RecordDecoder {
 public:
  // How many bytes after the values may be read.
  static constexpr size_t kValuePadding = (kMaxRecordWords + 1) * kMaxValueBytes;

  void start_chunk(std::string_view numbers, std::string_view values);

  // Their ids count from 1.
  void add_block(const Block& block);

  size_t remaining() const { return records_ahead_ + numbers_.rest().size() / sizeof(uint16_t); }
  void execute(size_t records, ExecutionSink& sink);

  // Does the work of the first calls of execute(), which will be for these numbers of records, as
  // far as a bounded buffer holds it.
  void decode_ahead(std::span<const size_t> stretches);

 private:
  struct Entry {
    uint32_t first_value = 0;
    uint32_t record_words = 0;
  };

  struct Step {
    uint32_t records = 0;
    uint32_t first_word = 0;
    uint32_t words = 0;
  };

  // Takes from `numbers` for one step, and returns how many words it wrote.
  size_t decode(std::string_view& numbers, uint64_t* words);

  ByteReader numbers_{{}};
  const char* value_ = nullptr;
  const char* values_end_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<uint64_t> last_values_;
  std::vector<uint64_t> words_;
  ZeroedArray<uint64_t> words_ahead_;
  std::vector<Step> steps_ahead_;
  size_t next_step_ = 0;
  size_t records_ahead_ = 0;
};

}  // namespace footfall::ffr
