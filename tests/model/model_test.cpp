#include <gtest/gtest.h>

#include "base/error.h"
#include "model/basic_blocks.h"
#include "model/block_expander.h"
#include "model/call_stack.h"
#include "model/function_name.h"
#include "model/losses.h"
#include "support/each_isa.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

TEST(BasicBlocks, AreCutAfterEachInnerBranch) {
  Block block;
  block.address = 0x1000;
  block.exit = BlockExit::kReturn;
  // test eax, eax; je; inc eax; jne with a long distance; ret
  block.code = {0x85, 0xc0, 0x74, 0x20, 0xff, 0xc0, 0x0f, 0x85, 0, 1, 0, 0, 0xc3};
  block.lengths = {2, 2, 2, 6, 1};
  block.retired = 5;
  EXPECT_EQ(inner_branches_of(block), (std::vector<size_t>{1, 3}));
  std::vector<std::tuple<uint64_t, int, BlockExit>> parts;
  for (const Block& part : basic_blocks_of(block))
    parts.emplace_back(part.address, part.retired, part.exit);
  EXPECT_EQ(parts, (decltype(parts){{0x1000, 2, BlockExit::kBranch},
                                    {0x1004, 2, BlockExit::kBranch},
                                    {0x100c, 1, BlockExit::kReturn}}));
}

TEST(BriefName, KeepsWhatTellsFunctionsApart) {
  EXPECT_EQ(brief_name("f<int>(int)"), "f<int>(int)");
  EXPECT_EQ(brief_name("std::vector<long, std::allocator<long> >::resize(unsigned long)"),
            "std::vector::resize");
  EXPECT_EQ(brief_name("void each<int, Grid<a, b>::step(std::pair<int, int>) const::{lambda(int)#1}"
                       ">(int, Grid<a, b>::step(std::pair<int, int>) const::{lambda(int)#1})"),
            "void each [lambda in Grid::step]");
  EXPECT_EQ(brief_name("Grid<a, b>::step(std::pair<int, int>)::{lambda()#1}::operator()() const"),
            "Grid::step(std::pair)::{lambda()#1}::operator()");
  EXPECT_EQ(brief_name("<store::Table<u8, fn(u8) -> bool> as core::convert::From<[u8; 4]>>::from"),
            "store::Table::from");
}

TEST(BlockExpander, GivesEveryAccessOfEveryRecord) {
  with_each_isa([] {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      Catalog catalog;
      AccessLog log(catalog);
      BlockExpander expander(log);
      const MadeUp made = play_made_up(seed, 4000, catalog, expander);
      ASSERT_EQ(log.accesses, made.accesses);
      ASSERT_EQ(log.counted_instructions, made.instructions);
    }
  });
}

TEST(BlockExpander, RefusesRecordsThatFitNoBlock) {
  const Catalog catalog;
  AccessLog log(catalog);
  const auto sink = BlockExpander(log).begin_image({}, nullptr);
  Block block;
  block.record_words = 2;
  sink->define(2, block);
  using Words = std::vector<uint64_t>;
  for (const Words& words : {Words{0}, Words{record_header(1, 1)}, Words{record_header(3, 2), 0},
                             Words{record_header(2, 1)}, Words{record_header(2, 2)}}) {
    EXPECT_THROW(sink->execute(words), BadData);
  }
}

struct Stack : CallStack {
  void move(uint64_t stack_pointer, bool calls) {
    StackEffect effect;
    effect.moves = true;
    effect.calls = calls;
    follow(effect, &stack_pointer);
  }
};

TEST(CallStack, FollowsReturnsAndLongJumps) {
  Stack stack;
  for (const uint64_t stack_pointer : {1000, 900, 800, 700}) stack.move(stack_pointer, true);
  stack.move(708, false);
  EXPECT_EQ(stack.depth(), 3U);
  stack.move(950, false);
  EXPECT_EQ(stack.depth(), 1U);
  stack.move(1000, true);  // over a frame that never returned
  EXPECT_EQ(stack.depth(), 1U);
}

TEST(CallStack, KeepsItsFramesUnderAHandlerOnAHigherStack) {
  for (const bool jumps_out : {false, true}) {
    Stack stack;
    for (const uint64_t stack_pointer : {1000, 900}) stack.move(stack_pointer, true);
    stack.follow({EventKind::kSignalEnter, {10, 5000, 6000}});
    stack.move(5900, true);
    stack.move(5908, false);
    EXPECT_EQ(stack.depth(), 3U);
    if (jumps_out) stack.move(950, false);
    stack.follow({EventKind::kSignalReturn});
    EXPECT_EQ(stack.depth(), jumps_out ? 1U : 2U);
  }
}

TEST(Losses, StayFewAndKeepTheirCounts) {
  Losses losses;
  for (int i = 0; i < 1000; ++i) losses.add("bad-line", std::to_string(i / 2));
  losses.add("cut-file", "cut");
  ASSERT_EQ(losses.list().size(), 22U);
  EXPECT_EQ(losses.list()[0].count, 2U);
  EXPECT_EQ(losses.list()[20].count, 960U);
  EXPECT_EQ(losses.list()[21].detail, "cut");
}

}  // namespace
}  // namespace footfall::test
