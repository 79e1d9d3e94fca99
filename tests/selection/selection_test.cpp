#include <gtest/gtest.h>

#include "model/block_expander.h"
#include "model/function_name.h"
#include "selection/access_selector.h"
#include "selection/execution_selector.h"
#include "support/dice.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

using Trace = std::vector<PlainAccess>;

Trace plain_part(const Trace& all, const Selection& selection) {
  Trace part;
  uint64_t seen = 0;
  for (PlainAccess access : all) {
    if (selection.thread.value_or(access.thread) != access.thread || ++seen <= selection.skip)
      continue;
    access.counted = seen > selection.skip + selection.warmup;
    if (access.counted &&
        seen - selection.skip - selection.warmup > selection.limit.value_or(UINT64_MAX))
      break;
    part.push_back(access);
  }
  return part;
}

Selection part(uint64_t skip, uint64_t warmup, std::optional<uint64_t> limit) {
  Selection selection;
  selection.skip = skip;
  selection.warmup = warmup;
  selection.limit = limit;
  return selection;
}

TEST(Selection, CutsAtTheExactAccessFromEitherKindOfSource) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    Selection selection =
        part(dice.pick({0, 1, 50, 51, 700, 9999}), dice.pick({0, 1, 2, 50, 51}), {});
    if (!dice.one_in(4)) selection.limit = dice.pick({1, 2, 3, 400});
    if (dice.one_in(3)) selection.thread = 101;

    Catalog catalog;
    AccessLog from_blocks(catalog);
    BlockExpander after(from_blocks);
    ExecutionSelector blocks(selection, catalog, after);
    const MadeUp made = play_made_up(seed, 800, catalog, blocks);

    AccessLog from_batches(catalog);
    AccessSelector batches(selection, from_batches);
    BlockExpander before(batches);
    play_made_up(seed, 800, catalog, before);

    for (size_t image = 0; image < made.accesses.size(); ++image) {
      const Trace expected = plain_part(made.accesses[image], selection);
      ASSERT_EQ(from_blocks.accesses[image], expected) << seed;
      ASSERT_EQ(from_batches.accesses[image], expected) << seed;
    }
  }
}

TEST(Selection, GivesEachInstructionToExactlyOnePart) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Catalog catalog;
    AccessLog log(catalog);
    BlockExpander expander(log);
    uint64_t whole = 0;
    for (const Selection& selection :
         {part(0, 0, 40 + seed), part(40 + seed, 0, 1), part(30, 11 + seed, {})}) {
      ExecutionSelector selector(selection, catalog, expander);
      whole = play_made_up(seed, 400, catalog, selector).instructions;
    }
    ASSERT_EQ(log.counted_instructions, whole) << seed;
  }
}

TEST(Selection, HandsOnTheCallStackAfterASkip) {
  Catalog catalog;
  Transcript whole(catalog);
  play_made_up(5, 2000, catalog, whole);
  Transcript tail(catalog);
  ExecutionSelector selector(part(1000, 0, {}), catalog, tail);
  play_made_up(5, 2000, catalog, selector);
  for (size_t image = 0; image < 2; ++image) {
    EXPECT_LT(tail.images[image].size(), whole.images[image].size());
    EXPECT_TRUE(std::equal(tail.images[image].rbegin(), tail.images[image].rbegin() + 300,
                           whole.images[image].rbegin()));
  }
}

TEST(FunctionNames, MatchAsAProgrammerWouldWriteThem) {
  const std::vector<std::pair<const char*, const char*>> matches = {
      {"solve", "solve"},
      {"solve", "solve.constprop.0"},
      {"solve", "solve._omp_fn.0"},
      {"solve", "solve.avx2"},
      {"solve", "__grid_MOD_solve"},
      {"solve", "solve_"},
      {"strlen", "__strlen_avx2"},
      {"solve", "solve(int) [clone .cold]"},
      {"solve", "(anonymous namespace)::solve(int (*)(char))"},
      {"Grid::solve", "ns::Grid<double, 3>::solve(std::vector<int> const&) const"},
      {"solve(int)", "ns::solve(int)"},
      {"solve<float>", "void solve<float>(float*)"},
      {"name", "name[abi:cxx11](int)"},
      {"operator<<", "std::ostream& operator<< <int>(std::ostream&, Box<int>)"},
      {"operator()", "Less::operator()(int, int) const"}};
  for (const auto& [wanted, symbol] : matches)
    EXPECT_TRUE(names_function(wanted, symbol)) << symbol;

  const std::vector<std::pair<const char*, const char*>> others = {
      {"solve", "resolve"},   {"solve", "solve() [resolver]"}, {"memcpy", "__memcpy_chk"},
      {"solve", "solve_all"}, {"solve", "run(solve)"},         {"solve", "call<ns::solve>()"},
      {"main", "main.other"}, {"solve(int)", "solve(long)"},   {"", ""}};
  for (const auto& [wanted, symbol] : others)
    EXPECT_FALSE(names_function(wanted, symbol)) << symbol;
}

}  // namespace
}  // namespace footfall::test
