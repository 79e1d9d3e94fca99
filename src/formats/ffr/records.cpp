#include "formats/ffr/records.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall::ffr {

namespace {
constexpr size_t kStepWords = 1024;  // records are coded about this many words at a time
constexpr size_t kMostWordsAhead = 3 << 20;

// Returns the end of the coded changes.
template <class AnyIsa>
char* put_changes(AnyIsa /*isa*/, const uint64_t* changes, size_t count, char* out) {
  for (size_t i = 0; i < count; ++i) out = put_value(out, zigzag(changes[i]));
  return out;
}

#if defined(__x86_64__)
// This is put_value() for eight at a time, since AVX-512 can count leading zeros.
[[FOOTFALL_AVX512]] inline char* put_changes(Isa<64> /*isa*/, const uint64_t* changes, size_t count,
                                             char* out) {
  using Eight = Vector<uint64_t, 64>;
  size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    const auto change = reinterpret_cast<Vector<int64_t, 64>>(_mm512_loadu_si512(changes + at));
    const Eight value =
        reinterpret_cast<Eight>(change) << 1 ^ reinterpret_cast<Eight>(change >> 63);
    const auto all = reinterpret_cast<__m512i>(value);
    if (_mm512_test_epi64_mask(all, _mm512_set1_epi64(INT64_MIN >> 7)) != 0) [[unlikely]] {
      out = put_changes(Isa<16>{}, changes + at, 8, out);
      continue;
    }
    const Eight top_bit =
        63 - reinterpret_cast<Eight>(_mm512_lzcnt_epi64(reinterpret_cast<__m512i>(value | 1)));
    const Eight extra_bytes = ((top_bit << 5) + (top_bit << 2) + top_bit) >> 8;
    alignas(64) std::array<uint64_t, 8> coded;
    alignas(64) std::array<uint64_t, 8> lengths;
    _mm512_store_si512(coded.data(), reinterpret_cast<__m512i>((value * 2 + 1) << extra_bytes));
    _mm512_store_si512(lengths.data(), reinterpret_cast<__m512i>(extra_bytes + 1));
    __asm__("" : "+m"(coded), "+m"(lengths));  // Loading the lanes is cheaper than extracting them.
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i)
      std::memcpy(std::exchange(out, out + lengths[i]), &coded[i], sizeof coded[i]);
  }
  return put_changes(Isa<16>{}, changes + at, count - at, out);
}
#endif

}  // namespace

// The changes of some records' values in one list, so that the loop that codes them need not care
// how many each record has: that varies too unpredictably to branch on.
struct RecordEncoder::Step {
  std::array<uint64_t, kStepWords + kMaxRecordWords + kNearValues> changes;
  std::array<const uint64_t*, kStepWords> stack_moves;
  size_t change_count;
  size_t stack_move_count;
  uint64_t accesses;
  const uint64_t* end;
};

void RecordEncoder::define(BlockId id, const Block& block) {
  if (id >= entries_.size()) {
    entries_.resize(id + size_t{1});
    effects_.resize(id + size_t{1});
    definitions_.resize(id + size_t{1});
  }
  const StackEffect& effect = effects_[id] = StackEffect(id, block);
  entries_[id] = {.stack_offset = effect.offset + (effect.calls ? 1 : 0),
                  .record_words = block.record_words,
                  .accesses = static_cast<uint32_t>(block.accesses.size()),
                  .moves_stack = static_cast<uint8_t>(effect.moves),
                  .stack_word = effect.word};
  definitions_[id] = block;
}

const Block* RecordEncoder::adopt(const uint64_t* record, const uint64_t* end) {
  Entry& entry = entry_for(std::span(entries_), record, end);
  if (entry.number != 0) return nullptr;
  adopted_.push_back(record_block(*record));
  entry.number = adopted_.size();
  entry.last_values = {};
  entry.far_values = far_values_.size();
  if (const size_t values = entry.record_words - 1; values > kNearValues) {
    far_values_.resize(far_values_.size() + values - kNearValues);
  } else {
    entry.usual_header = *record;
  }
  return &definitions_[adopted_.back()];
}

void RecordEncoder::start_chunk() {
  for (const BlockId id : adopted_) {
    entries_[id].number = 0;
    entries_[id].usual_header = UINT64_MAX;
  }
  adopted_.clear();
  far_values_.clear();
}

inline void RecordEncoder::subtract_slowly(Entry& entry, const uint64_t* record,
                                           uint64_t* changes) {
#pragma GCC unroll 1
  for (size_t i = 0; i + 1 < entry.record_words; ++i) {
    uint64_t& last =
        i < kNearValues ? entry.last_values[i] : far_values_[entry.far_values + i - kNearValues];
    changes[i] = record[1 + i] - std::exchange(last, record[1 + i]);
  }
}

inline void RecordEncoder::subtract(const uint64_t* record, const uint64_t* const end, Step& step) {
  using Near = Vector<uint64_t, kNearValues * sizeof(uint64_t)>;
  const std::span<Entry> entries = entries_;
  const uint64_t* const stop = record + std::min<size_t>(end - record, kStepWords);
  // A vector can be loaded from any record that starts before this.
  const uint64_t* const usual_stop =
      std::min(stop, end - std::min<size_t>(end - record, kNearValues));
  char* const numbers = sections_[0].room(kStepWords * sizeof(uint16_t));
  char* number = numbers;
  uint64_t* changes = step.changes.data();
  const uint64_t** stack_move = step.stack_moves.data();
  uint64_t accesses = 0;
  const auto advance = [&](const Entry& entry, size_t words) {
    std::memcpy(number, &entry.number, sizeof entry.number);
    number += sizeof entry.number;
    *stack_move = record;
    stack_move += entry.moves_stack;
    accesses += entry.accesses;
    changes += words - 1;
    record += words;
  };
  while (record < stop) {
    while (record < usual_stop) {
      const uint64_t header = *record;
      if (record_block(header) >= entries.size()) break;
      Entry& entry = entries[record_block(header)];
      const size_t words = leading_words(record);
      if (entry.usual_header != header) break;
      Near values;
      std::memcpy(&values, record + 1, sizeof values);
      Near& last = *reinterpret_cast<Near*>(&entry.last_values);
      const Near change = values - last;
      last = values;
      std::memcpy(changes, &change, sizeof change);
      advance(entry, words);
    }
    if (record >= stop) break;
    Entry& entry = entry_for(entries, record, end);
    if (entry.number == 0) break;
    subtract_slowly(entry, record, changes);
    advance(entry, entry.record_words);
  }
  sections_[0].used += number - numbers;
  step.change_count = changes - step.changes.data();
  step.stack_move_count = stack_move - step.stack_moves.data();
  step.accesses = accesses;
  step.end = record;
}

// The stack is needed only after the last of the records, and most calls have returned by then.
void RecordEncoder::follow_calls(std::span<const uint64_t*> records, CallStack& stack) const {
  size_t first = 0;
  if (stack.is_plain(records.size())) {
    const Entry* const entries = entries_.data();
    uint64_t highest = 0;
    for (size_t i = first = records.size(); i-- > 0;) {
      const uint64_t* const record = records[i];
      const Entry& entry = entries[record_block(*record)];
      const uint64_t height = entry.stack_offset + record[entry.stack_word];
      if (height <= highest) continue;
      highest = height;
      records[--first] = record;
    }
  }
  for (const uint64_t* record : records.subspan(first))
    stack.follow(effects_[record_block(*record)], record);
}

const uint64_t* RecordEncoder::encode(const uint64_t* record, const uint64_t* end, CallStack& stack,
                                      uint64_t& accesses) {
  Step step;
  with_best_isa([this, record, end, &step](auto) { subtract(record, end, step); });
  char* const start = sections_[1].room((step.change_count + 1) * kMaxValueBytes);
  with_best_isa([this, &step, start](auto isa) {
    sections_[1].used += put_changes(isa, step.changes.data(), step.change_count, start) - start;
  });
  follow_calls({step.stack_moves.data(), step.stack_move_count}, stack);
  accesses += step.accesses;
  return step.end;
}

void RecordDecoder::start_chunk(std::string_view numbers, std::string_view values) {
  numbers_ = ByteReader(numbers);
  value_ = values.data();
  values_end_ = values.data() + values.size();
  entries_.assign(1, {});
  last_values_.clear();
  words_.resize(kStepWords + kMaxRecordWords);
  steps_ahead_.clear();
  next_step_ = records_ahead_ = 0;
}

void RecordDecoder::add_block(const Block& block) {
  if (entries_.size() > kMaxChunkBlocks) throw BadData("a chunk has too many blocks");
  entries_.push_back({static_cast<uint32_t>(last_values_.size()), block.record_words});
  last_values_.resize(last_values_.size() + block.record_words - 1);
}

void RecordDecoder::execute(size_t records, ExecutionSink& sink) {
  while (records > 0 && records_ahead_ > 0) {
    const Step& step = steps_ahead_[next_step_++];
    records -= step.records;
    records_ahead_ -= step.records;
    sink.execute({&words_ahead_[step.first_word], step.words});
  }
  std::string_view numbers = numbers_.bytes(records * sizeof(uint16_t));
  while (!numbers.empty()) sink.execute({words_.data(), decode(numbers, words_.data())});
}

void RecordDecoder::decode_ahead(std::span<const size_t> stretches) {
  words_ahead_.grow(kMostWordsAhead + kStepWords + kMaxRecordWords);
  uint32_t used = 0;
  for (const size_t records : stretches) {
    std::string_view numbers = ByteReader(numbers_).bytes(records * sizeof(uint16_t));
    while (!numbers.empty()) {
      if (used >= kMostWordsAhead) return;
      const size_t before = numbers.size();
      const auto words = static_cast<uint32_t>(decode(numbers, &words_ahead_[used]));
      const auto taken =
          static_cast<uint32_t>(numbers_.bytes(before - numbers.size()).size() / sizeof(uint16_t));
      steps_ahead_.push_back({taken, std::exchange(used, used + words), words});
      records_ahead_ += taken;
    }
  }
}

size_t RecordDecoder::decode(std::string_view& numbers, uint64_t* const words) {
  size_t used = 0;
  with_best_isa([this, &numbers, &used, words](auto) {
    const char* next = numbers.data();
    const char* const end = next + numbers.size();
    const char* value = value_;
    const char* const values_end = values_end_;
    const std::span<const Entry> entries = entries_;
    uint64_t* const last_values = last_values_.data();
    uint64_t* out = words;
    for (const uint64_t* const full = out + kStepWords; next != end && out < full;) {
      uint16_t id = 0;
      std::memcpy(&id, next, sizeof id);
      next += sizeof id;
      if (id == 0 || id >= entries.size()) throw_bad_record();
      const Entry entry = entries[id];
      *out++ = record_header(id, entry.record_words);
      for (size_t i = 0; i + 1 < entry.record_words; ++i) {
        *out++ = last_values[entry.first_value + i] += unzigzag(take_value(value));
      }
      if (value > values_end) throw_bad_record();
    }
    numbers = {next, end};
    value_ = value;
    used = out - words;
  });
  return used;
}

}  // namespace footfall::ffr
