#include "memory/locality/run_linker.h"

#include <gtest/gtest.h>

#include <map>
#include <utility>

#include "support/dice.h"
#include "support/each_isa.h"

namespace footfall::test {
namespace {

void expect_plain_links(std::span<const uint64_t> lines, const RunLinks& links) {
  std::map<uint64_t, size_t> lasts;  // plus 1
  std::vector<uint16_t> firsts;
  for (size_t i = 0; i < lines.size(); ++i) {
    size_t& last = lasts[lines[i]];
    ASSERT_EQ(links.previous[i], last);
    if (std::exchange(last, i + 1) == 0) firsts.push_back(i);
  }
  ASSERT_TRUE(std::ranges::equal(links.firsts, firsts));
  for (size_t k = 0; k < firsts.size(); ++k) {
    ASSERT_EQ(links.lines[k], lines[firsts[k]]);
    ASSERT_EQ(links.lasts[k] + 1U, lasts[links.lines[k]]);
  }
}

// A thousand scattered lines always have some that share a slot.
TEST(RunLinker, TellsApartLinesThatShareASlot) {
  with_each_isa([] {
    Dice dice(1);
    const auto linker = std::make_unique<RunLinker>();
    for (const unsigned bits : {17, 36, 37, 64, 36, 64}) {
      std::vector<uint64_t> pool(1000);
      for (uint64_t& line : pool) line = dice.any() >> (64 - bits);
      // These differ only in their highest bit.
      for (size_t i = 0; i < 100; ++i) pool[i] = pool[100 + i] ^ uint64_t { 1 } << (bits - 1);
      std::vector<uint64_t> lines(kMaxRunTouches - dice.below(9));
      for (uint64_t& line : lines) line = pool[dice.below(pool.size())];
      expect_plain_links(lines, linker->link(lines));
    }
  });
}

}  // namespace
}  // namespace footfall::test
