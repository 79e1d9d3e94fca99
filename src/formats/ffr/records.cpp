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
constexpr size_t kGroupValues = 4;
constexpr size_t kMostWordsAhead = 3 << 20;

// Codes each value less its earlier one, and returns the end. It may change `values`.
template <class AnyIsa>
char* put_differences(AnyIsa /*isa*/, uint64_t* values, const uint64_t* earlier, size_t count,
                      char* out) {
  for (size_t i = 0; i < count; ++i) values[i] = zigzag(values[i] - earlier[i]);
  for (size_t i = 0; i < count; ++i) out = put_value(out, values[i]);
  return out;
}

#if defined(__x86_64__)
// This is put_value() for eight at a time, since AVX-512 can count leading zeros.
[[FOOTFALL_AVX512]] inline char* put_differences(Isa<64> /*isa*/, uint64_t* values,
                                                 const uint64_t* earlier, size_t count, char* out) {
  using Eight = Vector<uint64_t, 64>;
  size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    const auto change = reinterpret_cast<Vector<int64_t, 64>>(
        reinterpret_cast<Eight>(_mm512_loadu_si512(values + at)) -
        reinterpret_cast<Eight>(_mm512_loadu_si512(earlier + at)));
    const Eight value =
        reinterpret_cast<Eight>(change) << 1 ^ reinterpret_cast<Eight>(change >> 63);
    const auto all = reinterpret_cast<__m512i>(value);
    if (_mm512_test_epi64_mask(all, _mm512_set1_epi64(INT64_MIN >> 7)) != 0) [[unlikely]] {
      out = put_differences(Isa<16>{}, values + at, earlier + at, 8, out);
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
  return put_differences(Isa<16>{}, values + at, earlier + at, count - at, out);
}
#endif

}  // namespace

// The values of some records in one list, so that the loop that codes them need not care how many
// each record has: that changes too unpredictably to branch on.
struct RecordEncoder::Step {
  static constexpr size_t kCapacity = kStepWords + kMaxRecordWords + kGroupValues;

  std::array<uint64_t, kCapacity> values;
  std::array<uint32_t, kCapacity> places;  // in last_values_
  std::array<const uint64_t*, kStepWords> stack_moves;
  size_t value_count;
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
  entries_[id] = {.record_words = block.record_words,
                  .accesses = static_cast<uint32_t>(block.accesses.size()),
                  .moves_stack = block.stack_pointer ? 1U : 0U};
  effects_[id] = StackEffect(id, block);
  definitions_[id] = block;
  has_accesses_ |= !block.accesses.empty();
}

const Block* RecordEncoder::adopt(const uint64_t* record, const uint64_t* end) {
  Entry& entry = entry_for(std::span(entries_), record, end);
  if (entry.number != 0) return nullptr;
  adopted_.push_back(record_block(*record));
  entry.number = adopted_.size();
  entry.first_value = last_values_.size();
  last_values_.resize(last_values_.size() + entry.record_words - 1);
  return &definitions_[adopted_.back()];
}

void RecordEncoder::start_chunk() {
  for (const BlockId id : adopted_) entries_[id].number = 0;
  adopted_.clear();
  last_values_.clear();
}

// Most records of a branch trace are one word, and a branch on that is faster than the sum.
template <bool has_no_accesses>
inline void RecordEncoder::scatter(const uint64_t* record, const uint64_t* const end, Step& step) {
  const std::span<const Entry> entries = entries_;
  const uint64_t* const stop = record + std::min<size_t>(end - record, kStepWords);
  char* const numbers = sections_[0].room(kStepWords * sizeof(uint16_t));
  char* number = numbers;
  size_t values = 0;
  size_t stack_moves = 0;
  uint64_t accesses = 0;
  while (record < stop) {
    const Entry& entry = entry_for(entries, record, end);
    if (entry.number == 0) break;
    const size_t count = record_words(*record) - 1;
    if (has_no_accesses && count == 0 && entry.moves_stack == 0) {
      std::memcpy(number, &entry.number, sizeof entry.number);
      number += sizeof entry.number;
      ++record;
      continue;
    }
    if (count <= kGroupValues && record + kGroupValues < end) [[likely]] {
      const auto places = Vector<uint32_t, 16>{0, 1, 2, 3} + entry.first_value;
      std::memcpy(&step.places[values], &places, sizeof places);
      std::memcpy(&step.values[values], record + 1, kGroupValues * sizeof *record);
    } else {
#pragma GCC unroll 1
      for (size_t i = 0; i < count; ++i) {
        step.places[values + i] = entry.first_value + i;
        step.values[values + i] = record[1 + i];
      }
    }
    values += count;
    step.stack_moves[stack_moves] = record;
    stack_moves += entry.moves_stack;
    accesses += entry.accesses;
    std::memcpy(number, &entry.number, sizeof entry.number);
    number += sizeof entry.number;
    record += count + 1;
  }
  sections_[0].used += number - numbers;
  step.value_count = values;
  step.stack_move_count = stack_moves;
  step.accesses = accesses;
  step.end = record;
}

const uint64_t* RecordEncoder::encode(const uint64_t* record, const uint64_t* end, CallStack& stack,
                                      uint64_t& accesses) {
  Step step;
  with_best_isa([this, record, end, &step](auto) {
    has_accesses_ ? scatter<false>(record, end, step) : scatter<true>(record, end, step);
  });
  char* const start = sections_[1].room((step.value_count + 1) * kMaxValueBytes);
  with_best_isa([this, &step, start, last_values = last_values_.data()](auto isa) {
    const size_t count = step.value_count;
    uint64_t* const values = step.values.data();
    std::array<uint64_t, Step::kCapacity> earlier;
    for_each_loaded(step.places.data(), count, [&](size_t i, size_t place) {
      earlier[i] = std::exchange(last_values[place], values[i]);
    });
    char* const out = put_differences(isa, values, earlier.data(), count, start);
    sections_[1].used += out - start;
  });
  CallStack::Follower follower(stack);
  const StackEffect* const effects = effects_.data();
  for (const uint64_t* mover : std::span(step.stack_moves.data(), step.stack_move_count))
    follower.follow(effects[record_block(*mover)], mover);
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
