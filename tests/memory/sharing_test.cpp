#include "memory/findings/sharing.h"

#include <gtest/gtest.h>

#include "memory/findings/process_sharing.h"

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
      const Traffic traffic{parts, 0, std::min(count - done, 50U), site};
      sharing_.add({.tid = thread, .locks = locks, .visits = 1}, &traffic, &number);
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

TEST(ProcessesOnALine, ContendOnlyIfTheirLivesAndPhasesOverlap) {
  const auto uses_of = [](uint64_t parts, uint64_t born, uint64_t first, uint64_t barriers) {
    SharedMemoryLog log;
    log.follow({.kind = Ordering::Kind::kFork, .value = born});
    log.follow({.kind = Ordering::Kind::kBarrier, .value = barriers});
    const Traffic traffic{parts, 4096, 100, kWrite};
    for (uint64_t time = first; time < first + 10; ++time)
      log.add({.time = time, .visits = 1}, &traffic);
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
