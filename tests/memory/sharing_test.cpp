#include "memory/findings/sharing.h"

#include <gtest/gtest.h>

#include "memory/core/epoch_builder.h"
#include "memory/findings/process_sharing.h"
#include "support/dice.h"

namespace footfall::test {
namespace {

constexpr SiteId kRead = 0;
constexpr SiteId kWrite = 1;

uint64_t writes_in(const std::vector<Contention>& all) {
  uint64_t writes = 0;
  for (const Contention& contention : all) writes += contention.writes;
  return writes;
}

// One cache line. Thread 0 has created threads 1 and 2.
class ThreadsOnALine : public testing::Test {
 protected:
  ThreadsOnALine() {
    order(Ordering::Kind::kStart, 0, 0);
    for (const ThreadId thread : {1, 2}) start(thread);
  }

  void order(Ordering::Kind kind, ThreadId thread, uint64_t value) {
    sharing_.segments().follow({kind, thread, value, value + 100});
  }
  void start(ThreadId thread) {
    order(Ordering::Kind::kCreate, 0, thread);
    order(Ordering::Kind::kStart, thread, thread);
  }
  void pass_barrier() {
    ++barriers_;
    for (const ThreadId thread : {1, 2}) order(Ordering::Kind::kBarrier, thread, barriers_);
  }

  // The accesses come in visits of 50 at most.
  void use(ThreadId thread, SiteId site, uint64_t parts, uint32_t count, HeldLocks locks = {}) {
    const uint32_t number = 0;
    for (uint32_t done = 0; done < count; done += 50) {
      const Traffic traffic{parts, 0, locks, site,
                            static_cast<uint16_t>(std::min(count - done, 50U))};
      sharing_.add({.tid = thread, .visits = 1}, {&traffic, 1}, &number);
    }
  }

  uint64_t contended() { return writes_in(sharing_.finish()); }

 private:
  ThreadSharing sharing_;
  uint64_t barriers_ = 0;
};

TEST_F(ThreadsOnALine, WritesToOtherBytesContendAsOftenAsTheyCouldAlternate) {
  use(1, kWrite, 1, 100);
  use(2, kWrite, 2, 900);
  EXPECT_EQ(contended(), 200U);
}

TEST_F(ThreadsOnALine, WritesToTheSameBytesShareTruly) {
  use(1, kWrite, 1, 100);
  use(2, kWrite, 3, 900);
  EXPECT_EQ(contended(), 0U);
}

TEST_F(ThreadsOnALine, ClearingTheOthersCounterOnceHidesNothing) {
  use(1, kWrite, 3, 2);
  use(2, kWrite, 3, 2);
  use(1, kWrite, 1, 998);
  use(2, kWrite, 2, 998);
  EXPECT_EQ(contended(), 2000U);
}

TEST_F(ThreadsOnALine, CreatingAndJoiningKeepThemApart) {
  use(0, kWrite, 1, 500);
  start(3);
  use(3, kWrite, 2, 500);
  order(Ordering::Kind::kJoin, 0, 3);
  start(4);
  use(4, kWrite, 4, 500);
  EXPECT_EQ(contended(), 0U);
}

TEST_F(ThreadsOnALine, AReaderContendsWhicheverRanFirst) {
  use(1, kRead, 2, 300);
  use(0, kWrite, 1, 1000);
  use(2, kRead, 4, 400);
  EXPECT_EQ(contended(), 700U);
}

TEST_F(ThreadsOnALine, AReaderOfWhatIsWrittenSharesTruly) {
  use(1, kWrite, 1, 1000);
  use(2, kRead, 3, 1000);
  EXPECT_EQ(contended(), 0U);
}

TEST_F(ThreadsOnALine, OnlyWhatLiesBetweenTheSameTwoBarriersContends) {
  for (int round = 0; round < 5; ++round) {
    use(1, kWrite, 1, 300);
    pass_barrier();
    use(2, kWrite, 2, 300);
    pass_barrier();
  }
  use(2, kWrite, 2, 70);
  use(1, kWrite, 1, 300);
  EXPECT_EQ(contended(), 140U);
}

TEST_F(ThreadsOnALine, OnlyALockThatBothHoldKeepsThemApart) {
  use(0, kWrite, 4, 10, {{10}});
  use(1, kWrite, 1, 500, {{6}});
  use(2, kWrite, 2, 250, {{8, 6, 12}});
  use(2, kWrite, 2, 250, {{6, 8}});
  EXPECT_EQ(contended(), 30U);
}

TEST_F(ThreadsOnALine, ASharedLockKeepsApartOnlyFromOneThatHoldsItAlone) {
  use(0, kWrite, 4, 10, {{6}});
  use(1, kWrite, 1, 500, {{6 | HeldLocks::kShared}});
  use(2, kWrite, 2, 500, {{6 | HeldLocks::kShared}});
  EXPECT_EQ(contended(), 1000U);
}

TEST(AnEpoch, KeepsTrafficApartWhereItsLocksChange) {
  using Row = std::tuple<uint64_t, std::array<uint16_t, 4>, SiteId, uint64_t, uint32_t>;
  Catalog catalog;
  for (uint64_t instruction = 0; instruction < 4; ++instruction)
    catalog.intern(Site{.instruction_address = instruction, .place = {}, .size = 8}, false);
  MemoryConfig config{64, parse_caches("L1=32K:8"), {}};
  config.explains = true;
  std::vector<uint64_t> counts;
  const auto builder = std::make_unique<EpochBuilder>(config, catalog, counts);
  builder->epoch().has_traffic = true;
  const Mappings mappings;
  Dice dice(1);
  std::multiset<Row> expected;
  std::map<uint64_t, uint64_t> expected_parts;
  for (uint16_t stretch = 0; stretch < 60; ++stretch) {
    const HeldLocks locks{{static_cast<uint16_t>(stretch % 3 * 2)}};
    std::vector<uint64_t> addresses(1 + dice.below(40));
    std::vector<SiteId> sites;
    std::map<std::pair<uint64_t, bool>, Row> uses;
    for (uint64_t& address : addresses) {
      address = 8 * uint64_t{dice.below(160)};
      const SiteId site = sites.emplace_back(2 * dice.below(4) + (dice.one_in(4) ? 1 : 0));
      const uint64_t parts = uint64_t{0xff} << address % 64;
      Row& row = uses[{address / 64, is_write(site)}];
      row = {address / 64, locks.hashes, site, std::get<3>(row) | parts, std::get<4>(row) + 1};
      expected_parts[address / 64] |= parts;
    }
    for (const auto& [key, row] : uses) {
      if (key.second || !uses.contains({key.first, true})) expected.insert(row);
    }
    const std::vector<uint8_t> sizes(sites.size(), 8);
    builder->begin({.addresses = addresses, .sites = sites, .sizes = sizes});
    builder->hold(locks, mappings);
    ASSERT_EQ(builder->add(0, sites.size()), sites.size());
  }
  EpochBatch batch;
  builder->close(batch, mappings);
  const Epoch& epoch = std::get<Epoch>(batch.steps.at(0));
  const Visits visits = batch.visits_of(epoch);
  std::multiset<Row> found;
  for (const Traffic& one : batch.traffic_of(epoch))
    found.insert({visits.lines[one.visit], one.locks.hashes, one.site, one.parts, one.count});
  EXPECT_EQ(found, expected);
  std::map<uint64_t, uint64_t> parts;
  for (size_t k = 0; k < visits.count; ++k) parts[visits.lines[k]] = visits.parts[k];
  EXPECT_EQ(parts, expected_parts);
}

TEST(ProcessesOnALine, ContendOnlyIfTheirLivesAndPhasesOverlap) {
  const auto uses_of = [](uint64_t parts, uint64_t born, uint64_t first, uint64_t barriers) {
    SharedMemoryLog log;
    log.follow({.kind = Ordering::Kind::kFork, .value = born});
    log.follow({.kind = Ordering::Kind::kBarrier, .value = barriers});
    const Traffic traffic{parts, 4096, {}, kWrite, 100};
    for (uint64_t time = first; time < first + 10; ++time)
      log.add({.time = time, .visits = 1}, {&traffic, 1});
    return log.finish();
  };
  const auto contended = [](const SharedMemoryUses& a, const SharedMemoryUses& b) {
    const auto all = judge_shared_memory(std::array{&a, &b});
    return writes_in(all[0]) + writes_in(all[1]);
  };
  SharedMemoryUses parent = uses_of(1, 1, 10, 0);
  parent.life.end = 100;
  EXPECT_EQ(contended(parent, uses_of(2, 5, 50, 0)), 2000U);
  EXPECT_EQ(contended(parent, uses_of(1, 5, 50, 0)), 0U);
  EXPECT_EQ(contended(parent, uses_of(2, 30, 50, 0)), 0U);
  EXPECT_EQ(contended(parent, uses_of(2, 5, 50, 1)), 0U);
  // The parent waits for a child whose last accesses are read late.
  parent.pauses = {{4, 55}};
  EXPECT_EQ(contended(parent, uses_of(2, 5, 50, 0)), 0U);
  parent.pauses = {{4, 15}};
  EXPECT_EQ(contended(parent, uses_of(2, 5, 50, 0)), 2000U);
}

}  // namespace
}  // namespace footfall::test
