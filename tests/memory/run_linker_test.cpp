#include "memory/core/run_linker.h"

#include <gtest/gtest.h>

#include <map>

#include "support/dice.h"
#include "support/each_isa.h"

namespace footfall::test {
namespace {

void expect_plain_links(const TouchRun& run, const RunLinks& links) {
  struct Known {
    size_t last = 0;  // plus 1
    bool written = false;
  };
  std::map<uint64_t, Known> known;
  std::vector<uint16_t> firsts;
  for (size_t i = 0; i < run.lines.size(); ++i) {
    Known& line = known[run.lines[i]];
    const size_t spills = std::ranges::lower_bound(run.spills, i) - run.spills.begin();
    ASSERT_EQ(links.accesses[i], i - spills);
    ASSERT_EQ(links.previous[i], line.last);
    if (line.last == 0) firsts.push_back(i);
    ASSERT_TRUE(line.last == 0 || links.previous_accesses[i] == links.accesses[line.last - 1]);
    line = {i + 1, line.written || is_write(run.sites[i])};
  }
  ASSERT_TRUE(std::ranges::equal(links.firsts, firsts));
  for (size_t k = 0; k < firsts.size(); ++k) {
    ASSERT_EQ(links.lines[k], run.lines[firsts[k]]);
    ASSERT_EQ(links.lasts[k] + 1U, known[links.lines[k]].last);
    ASSERT_EQ(links.written[k] != 0, known[links.lines[k]].written);
  }
}

// A thousand scattered lines always have some that share a slot.
TEST(RunLinker, TellsApartLinesThatShareASlot) {
  with_each_isa([] {
    Dice dice(1);
    const auto linker = std::make_unique<RunLinker>();
    TouchParcel parcel;
    for (const unsigned bits : {17, 36, 37, 64, 36, 64}) {
      std::vector<uint64_t> pool(1000);
      for (uint64_t& line : pool) line = dice.any() >> (64 - bits);
      // These differ only in their highest bit.
      for (size_t i = 0; i < 100; ++i) pool[i] = pool[100 + i] ^ uint64_t { 1 } << (bits - 1);
      TouchParcel::Piece piece{.touches = static_cast<uint32_t>(kMaxRunTouches - dice.below(9))};
      const uint32_t spill_odds = dice.pick({20, 1000});
      parcel.spills.clear();
      for (uint32_t i = 0; i < piece.touches; ++i) {
        parcel.lines[i] = pool[dice.below(pool.size())];
        parcel.sites[i] = dice.one_in(6) ? 1 : 0;
        if (dice.one_in(spill_odds)) parcel.spills.push_back(i);
      }
      piece.spills = parcel.spills.size();
      linker->link(parcel, piece);
      expect_plain_links(parcel.run(piece), parcel.links(piece));
    }
  });
}

}  // namespace
}  // namespace footfall::test
