#include "memory/objects/sample_builder.h"

#include <algorithm>

#include "base/isa.h"
#include "memory/objects/operation_decoder.h"
#include "model/accesses.h"
#include "model/basic_blocks.h"

namespace footfall {

namespace {

struct SampleLength {
  uint64_t unmeasured;  // at its start
  uint64_t whole;
};
constexpr SampleLength kUsualSample{600, 1800};
// A prefetch may come thousands of instructions before its use.
constexpr SampleLength kSampleWithPrefetches{3500, 5000};
constexpr uint64_t kJoinedAccessesForAPlace = 8;

}  // namespace

// An operation of a block, and where to find its address.
struct SampleBuilder::Step {
  Operation operation;
  uint64_t instruction = 0;
  RecordedValue address{};
  uint32_t bytes = 0;  // It is 0 unless the step is an access.
  InstructionFacts* facts = nullptr;
  uint64_t falls_to = 0;  // It is 0 unless the step is a branch that was not taken.
};

// A block is decoded when it is first sampled.
struct SampleBuilder::Code {
  std::vector<Step> steps;
  uint64_t address = 0;
  uint64_t end = 0;
  FunctionId function{};
  uint32_t work = 0;
  uint32_t prefetches_without_address = 0;
  BlockExit exit{};
  bool retires = false;
};

SampleBuilder::SampleBuilder(const Catalog& catalog, const BlockStore& blocks,
                             uint32_t cache_line_bytes, CodeFacts& facts)
    : catalog_(catalog),
      blocks_(blocks),
      line_shift_(std::countr_zero(cache_line_bytes)),
      facts_(facts),
      codes_(1) {}

SampleBuilder::~SampleBuilder() = default;

void SampleBuilder::forget(BlockId id) {
  numbers_.grow(id + size_t{1});
  codes_[numbers_[id]].steps.clear();
}

// An instruction's accesses come first. Its last load does its work, or else its first store does.
void SampleBuilder::decode(const Block& block, Code& code) {
  using enum Operation::Access;
  code = {.steps = {},
          .address = block.address,
          .end = block.address + block.code.size(),
          .function = block.function,
          .work = static_cast<uint32_t>(block.retired + block.accesses.size()),
          .exit = block.exit,
          .retires = block.retired > 0};
  code.steps.reserve(code.work);
  std::vector<size_t> prefetches;
  const std::vector<size_t> branches = inner_branches_of(block);
  auto access = block.accesses.begin();
  for (size_t i = 0, start = 0; i < block.lengths.size(); start += block.lengths[i++]) {
    auto [whole, is_repeated] =
        decode_instruction(std::span(block.code).subspan(start, block.lengths[i]));
    const uint64_t instruction = block.address + start;
    const auto end = std::find_if(access, block.accesses.end(),
                                  [i](const BlockAccess& one) { return one.instruction != i; });
    const bool stores_whole_lines = is_repeated || whole.access == kStreamingStore;
    const bool loads = access != end && !is_write(access->site);
    Operation lane{.address_sources = whole.address_sources, .work = Operation::Work::kLane};
    bool has_work_left = i < block.retired && !is_repeated;
    for (; access != end; ++access) {
      const bool writes = is_write(access->site);
      const bool does_work =
          has_work_left && (writes || access + 1 == end || is_write(access[1].site));
      Operation one = does_work ? whole : lane;
      has_work_left &= !does_work;
      if (does_work && access + 1 != end && !writes) one.targets[1] = Operation::kTemporary;
      if (!does_work && writes && loads) one.sources[0] = Operation::kTemporary;
      // The lanes of a gather are ready when the last of them is.
      if (!does_work && !writes && !is_repeated && whole.targets[0] != Operation::kNoTarget)
        one.sources[0] = one.targets[0] = whole.targets[0];
      one.access = !writes ? kLoad : stores_whole_lines ? kStreamingStore : kStore;
      InstructionFacts& facts = facts_.instructions[{instruction, block.function}];
      facts.is_atomic |= whole.work == Operation::Work::kAtomic;
      code.steps.push_back(
          {one, instruction, access->address, catalog_.site(access->site).size, &facts});
    }
    if (is_repeated) whole = {.work = Operation::Work::kSerial};
    if (whole.access == kPrefetch) prefetches.push_back(code.steps.size());
    whole.access = kNone;
    if (has_work_left || (is_repeated && i < block.retired)) {
      code.steps.push_back({whole, instruction});
      if (std::ranges::binary_search(branches, i))
        code.steps.back().falls_to = instruction + block.lengths[i];
    } else {
      std::erase(prefetches, code.steps.size());
    }
  }
  if (prefetches.empty()) return;
  const std::vector<uint8_t> words = block.spare_words();
  if (words.size() != prefetches.size()) code.prefetches_without_address = prefetches.size();
  for (size_t k = 0; k < words.size() && code.prefetches_without_address == 0; ++k) {
    code.steps[prefetches[k]].operation.access = kPrefetch;
    code.steps[prefetches[k]].address = {0, words[k]};
  }
}

void SampleBuilder::end_last_block(uint64_t next_address) {
  if (sample_.operations.empty() || last_exit_ == BlockExit::kFallThrough) return;
  Operation& last = sample_.operations.back();
  last.jumps = next_address != last_end_;
  if (last_exit_ == BlockExit::kBranch || last_exit_ == BlockExit::kIndirectJump ||
      last_exit_ == BlockExit::kCall)
    last.is_mispredicted = predictor_.follow(last_end_, next_address);
}

// The lanes or steps of one instruction that are in the same 64 bytes take no time of their own.
bool SampleBuilder::joins_last_access(const Step& step, uint64_t address) {
  const std::pair now(step.instruction, (address + step.bytes - 1) / 64);
  const bool is_load = step.operation.access == Operation::Access::kLoad;
  return std::exchange(last_accesses_[is_load ? 0 : 1], now) == now &&
         step.operation.work == Operation::Work::kLane;
}

// Samples are rare, so all that they need has left the caches. Each pass fetches what the next
// one follows.
void SampleBuilder::prefetch(std::span<const uint64_t> records) const {
  const auto for_each_code = [&](auto use) {
    for (size_t at = 0; at < records.size(); at += record_words(records[at]))
      use(codes_[numbers_[record_block(records[at])]]);
    keep_prefetches();
  };
  const auto fetch = [](std::span<const std::byte> bytes) {
    for (size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at]);
  };
  for_each_code([&](const Code& code) { fetch(std::as_bytes(std::span(&code, 1))); });
  for_each_code([&](const Code& code) { fetch(std::as_bytes(std::span(code.steps))); });
  for_each_code([](const Code& code) {
    for (const Step& step : code.steps) __builtin_prefetch(step.facts);
  });
}

void SampleBuilder::add(std::span<const uint64_t> records, bool is_counted) {
  prefetch(records);
  for (size_t at = 0; at < records.size(); at += record_words(records[at]))
    add_record(&records[at], is_counted);
}

void SampleBuilder::add_record(const uint64_t* record, bool is_counted) {
  const auto id = static_cast<BlockId>(record_block(*record));
  if (numbers_[id] == 0) {
    numbers_[id] = codes_.size();
    codes_.emplace_back();
  }
  Code& code = codes_[numbers_[id]];
  if (code.steps.empty()) decode(blocks_.copy_of(id), code);
  end_last_block(code.address);
  const SampleLength length = has_prefetches_ ? kSampleWithPrefetches : kUsualSample;
  const bool is_measured = is_counted && length.whole - places_left() >= length.unmeasured;
  for (const Step& step : code.steps) {
    uint64_t address = step.address.in(record);
    if (relocate && step.operation.access == Operation::Access::kPrefetch) relocate(address, 1);
    if (step.bytes > 0) {
      const CacheLineRange lines(address, step.bytes, line_shift_);
      touches_ += relocate ? relocate(address, step.bytes) : lines.last - lines.first + 1;
      if (joins_last_access(step, address)) {
        ++joined_accesses_;
        sample_.operations.back().end_touch = touches_;
        continue;
      }
    }
    Operation& operation = sample_.operations.emplace_back(step.operation);
    operation.address = address;
    operation.end_touch = touches_;
    if (step.falls_to != 0)
      operation.is_mispredicted = predictor_.follow(step.falls_to, step.falls_to);
    has_prefetches_ |= operation.access == Operation::Access::kPrefetch;
    const bool is_chained = tracer_.follow(operation, step.instruction);
    if (is_measured && step.facts != nullptr) step.facts->add({1, is_chained ? 1U : 0U});
  }
  if (code.retires) last_accesses_ = {};
  if (is_counted) facts_.prefetches_without_address += code.prefetches_without_address;
  sample_.blocks.push_back({code.address, code.function,
                            static_cast<uint32_t>(sample_.operations.size()), code.work,
                            is_measured});
  last_exit_ = code.exit;
  last_end_ = code.end;
}

uint64_t SampleBuilder::places_left() const {
  const uint64_t whole = (has_prefetches_ ? kSampleWithPrefetches : kUsualSample).whole;
  return whole -
         std::min(whole, sample_.operations.size() + joined_accesses_ / kJoinedAccessesForAPlace);
}

CodeSample SampleBuilder::take() {
  facts_.sampled_places += sample_.operations.size();
  tracer_.restart();
  touches_ = joined_accesses_ = 0;
  has_prefetches_ = false;
  last_accesses_ = {};
  // The next is about as large, and growing it step by step would cost more than filling it.
  CodeSample next;
  next.operations.reserve(sample_.operations.size() + kMaxBlockAccesses);
  next.blocks.reserve(2 * sample_.blocks.size());
  return std::exchange(sample_, std::move(next));
}

}  // namespace footfall
