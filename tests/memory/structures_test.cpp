// The parts of the memory analysis whose rarer paths only a long or special trace reaches.
#include <gtest/gtest.h>

#include <bit>

#include "base/error.h"
#include "base/packing.h"
#include "memory/core/config.h"
#include "memory/locality/hyperloglog.h"
#include "memory/locality/last_touches.h"
#include "memory/locality/own_history.h"
#include "memory/objects/block_store.h"
#include "support/dice.h"
#include "support/each_isa.h"
#include "support/fast_reuse.h"
#include "support/tree_reuse.h"

namespace footfall::test {
namespace {

void expect_same_distances(const std::vector<uint64_t>& lines, Dice& dice) {
  TreeReuse tree;
  std::vector<uint32_t> plain(lines.size());
  std::ranges::transform(lines, plain.begin(), [&](uint64_t line) { return tree.touch(line); });
  with_each_isa([&] {
    FastReuse reuse;
    std::vector<uint32_t> fast(lines.size());
    for (size_t at = 0, count = 0; at < lines.size(); at += count) {
      count = std::min<size_t>(lines.size() - at, dice.pick({1, 64, 1000, kMaxRunTouches}));
      reuse.touch({&lines[at], count}, &fast[at]);
    }
    EXPECT_TRUE(fast == plain);
  });
}

TEST(ReuseDistance, EqualsATreeThroughGrowthAndRenumbering) {
  Dice dice(1);
  std::vector<uint64_t> lines(700'000);
  for (size_t i = 0; i < lines.size(); ++i) lines[i] = dice.below(dice.one_in(4) ? 50 : 1 + i / 8);
  expect_same_distances(lines, dice);
}

TEST(ReuseDistance, IsRightWhenEveryLineHasOneHash) {
  Dice dice(2);
  std::vector<uint64_t> lines(30'000);
  // The hash multiplies by the golden ratio, which takes a Fibonacci number to a whole number.
  constexpr uint64_t kFibonacci = 1'134'903'170;
  for (uint64_t& line : lines) line = dice.below(200) * kFibonacci * 16 + dice.below(2);
  expect_same_distances(lines, dice);
}

TEST(ReuseDistance, EqualsATreeOnSweepsThatOverlapAndAreInterrupted) {
  Dice dice(5);
  std::vector<uint64_t> lines;
  while (lines.size() < 400'000) {
    // The strides give groups of neighbouring lines that are full, half full, and of one line.
    const uint64_t stride = dice.pick({1, 1, 2, 17});
    const uint64_t first = dice.below(dice.one_in(8) ? 100'000 : 3000);
    for (uint64_t step = 0, steps = dice.below(2000); step < steps; ++step) {
      lines.push_back((first + step) * stride);
      if (dice.one_in(50)) lines.push_back(dice.below(3000));
    }
  }
  expect_same_distances(lines, dice);
}

// Sweeps and scattered touches of a changing number of lines, so that lines are forgotten, come
// back, and displace each other.
std::vector<uint32_t> made_up_touches(Dice& dice) {
  const uint32_t lines = dice.pick({30, 900, 6000, 200'000});
  const uint32_t stride = dice.pick({0, 0, 1, 4096});
  std::vector<uint32_t> touches(1 + dice.below(kMaxEpochVisits));
  for (uint32_t next = dice.below(lines); uint32_t & number : touches)
    number = stride == 0 ? dice.below(lines) : (next += stride) % lines;
  return touches;
}

TEST(ThreadReuseHistory, EqualsATreeUpToItsReach) {
  for (const uint32_t reach : {1, 700, 701, 5000, 5001}) {
    with_each_isa([reach] {
      Dice dice(reach);
      TreeReuse tree;
      ReuseStack shared;
      std::optional<ThreadReuseHistory> own;
      std::map<uint32_t, uint32_t> first_numbers;  // The shared history needs them in order.
      for (int epoch = 0; epoch < 1500; ++epoch) {
        const bool is_first_thread = reach % 2 == 0;
        if (epoch == 0 && !is_first_thread) own.emplace(reach);
        if (epoch == 40 && is_first_thread) own.emplace(reach, shared, first_numbers.size());
        std::vector<uint32_t> numbers;
        std::vector<uint32_t> expected;
        std::vector<uint16_t> lasts;
        const std::vector<uint32_t> touches = made_up_touches(dice);
        for (size_t i = 0; i < touches.size(); ++i) {
          const uint32_t number =
              first_numbers.try_emplace(touches[i], first_numbers.size()).first->second;
          const uint32_t distance = tree.touch(number);
          if (const auto known = std::ranges::find(numbers, number); known != numbers.end()) {
            lasts[known - numbers.begin()] = i;
            continue;
          }
          numbers.push_back(number);
          lasts.push_back(i);
          expected.push_back(own && distance != TreeReuse::kCold ? std::min(distance, reach)
                                                                 : distance);
        }
        std::vector<uint16_t> ranks(lasts.size());
        rank_last_touches(lasts, touches.size(), ranks.data());
        const size_t others_lines = epoch < 400 ? 0 : 1 << 20;
        const DistinctLines lines{numbers, ranks.data(), first_numbers.size() + others_lines};
        std::vector<uint32_t> distances(padded(numbers.size()));
        own ? own->measure(lines, distances.data()) : shared.measure(lines, distances.data());
        distances.resize(numbers.size());
        ASSERT_EQ(distances, expected) << "reach " << reach << ", epoch " << epoch;
      }
    });
  }
}

TEST(BlockStore, GivesEachBlocksLatestDefinition) {
  const auto made_up_block = [](uint8_t size) {
    Block block;
    block.address = 0x1000 + size;
    block.function = FunctionId{size};
    block.exit = size % 2 == 0 ? BlockExit::kCall : BlockExit::kBranch;
    block.record_words = block.retired = size;
    block.lengths.assign(size, 2);
    block.code.assign(2 * size_t{size}, size);
    block.accesses.assign(size / 2, {{size, 1}, size, 0});
    if (size % 2 == 0) block.stack_pointer = {size, 1};
    block.last_source_line = SourceLineId{size};
    block.is_32_bit = size % 3 == 0;
    return block;
  };
  const auto packed = [](const Block& block) {
    ByteWriter out;
    pack(out, block);
    return out.take();
  };
  Dice dice(8);
  BlockStore store;
  std::map<BlockId, Block> plain;
  for (int round = 0; round < 2000; ++round) {
    const BlockId id = dice.below(40);
    store.define(id, plain[id] = made_up_block(1 + dice.below(dice.pick({4, 250}))));
    const auto& [other, block] = *std::next(plain.begin(), dice.below(plain.size()));
    ASSERT_EQ(packed(other % 2 == 0 ? store[other] : store.copy_of(other)), packed(block));
    ASSERT_EQ(store.address_of(other), block.address);
  }
}

TEST(LastTouches, GiveExactLevelsAcrossSweeps) {
  // A table for a process with few lines is an array, and for one with many a map.
  for (const size_t lines : {2048, 1 << 20}) {
    Dice dice(3);
    LastTouches touches(15);
    std::map<uint32_t, uint64_t> plain;
    for (uint64_t now = 0; now < 30'000'000; now += 1 + dice.below(kMaxRunTouches)) {
      const uint32_t line = dice.below(1U << dice.below(12));
      const std::array<uint16_t, padded(1)> zeros{};
      std::array<uint8_t, padded(1)> levels{};
      touches.update({now, {&line, 1}, zeros.data(), zeros.data(), lines}, levels.data());
      const auto [last, is_new] = plain.try_emplace(line, now);
      ASSERT_EQ(levels[0],
                is_new ? kFirstEverLevel : std::bit_width(now ^ std::exchange(last->second, now)));
    }
  }
}

TEST(LineTable, KeepsItsValuesAsItChangesForm) {
  Dice dice(4);
  LineTable table;
  std::map<uint32_t, uint32_t> plain;
  for (const auto& [lines, updates] :
       {std::pair(1000U, 2000), {100'000U, 50'000}, {4'000'000U, 2000}}) {
    for (int i = 1; i <= updates; ++i) {
      const uint32_t number = dice.below(dice.one_in(4) ? 1000 : lines);
      table.update({&number, 1}, lines, [&](size_t, uint32_t old) {
        EXPECT_EQ(old, std::exchange(plain[number], i));
        return i;
      });
    }
  }
}

TEST(HyperLogLog, StaysWithinThreeStandardErrorsAndMergesExactly) {
  for (const uint64_t stride : {1, 64, 4099}) {
    HyperLogLog all;
    std::array<HyperLogLog, 2> halves;
    EXPECT_EQ(all.estimate(), 0U);
    for (uint64_t count = 1; count <= 1 << 20; ++count) {
      all.add(count * stride);
      halves[count % 2].add(count * stride);
      if (std::has_single_bit(count)) {
        EXPECT_NEAR(all.estimate(), count, 1 + 0.0975 * count);
      }
    }
    halves[0].merge(halves[1]);
    EXPECT_EQ(halves[0].estimate(), all.estimate());
  }
}

TEST(CacheShapes, AreParsedWithTheLastLevelShared) {
  const std::vector<CacheShape> caches = parse_caches("L1=48K:12, L2=1MiB:16:shared,LLC=35.75M:11");
  EXPECT_NO_THROW((MemoryConfig{64, caches, {}}.check()));
  EXPECT_EQ(std::tie(caches[0].size_bytes, caches[0].ways, caches[0].shared),
            std::tuple(49152U, 12U, false));
  EXPECT_TRUE(caches[1].shared);
  EXPECT_EQ(std::tie(caches[2].name, caches[2].size_bytes, caches[2].shared),
            std::tuple("LLC", 37486592U, true));
  EXPECT_FALSE(parse_caches("L1=1K:2:private")[0].shared);
}

TEST(CacheShapes, AreRefusedWhenImpossible) {
  for (const char* text : {"", "32K:8", "L1=32K", "L1=0:8", "L1=32K:0", "L1=x:8", "L1=32K:8:both",
                           "A=1K:1,A=2K:1", "L1=1K:3", "L1=64G:1"}) {
    EXPECT_THROW((MemoryConfig{64, parse_caches(text), {}}.check()), UsageError) << text;
  }
  for (const char* text : {"64", "64:5", "64:4:3K", "0:1"})
    EXPECT_THROW(parse_tlb(text), UsageError) << text;
  EXPECT_THROW((MemoryConfig{48, {}, {}}.check()), UsageError);
}

}  // namespace
}  // namespace footfall::test
