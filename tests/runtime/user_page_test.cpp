#include "runtime/linux/user_page.h"

#include <gtest/gtest.h>

#include <functional>

#include "runtime/linux/snapshot.h"

namespace footfall::runtime {
namespace {

struct UserPage : testing::Test {
  UserPage() {
    page.cap_user_rdpmc = 1;
    page.pmc_width = 48;
    page.index = 3;
  }

  uint64_t counter(uint32_t number) {
    EXPECT_EQ(number, page.index - 1);
    ++counter_reads;
    const uint64_t value = raw;
    if (interruption) std::exchange(interruption, nullptr)();
    return value;
  }
  uint64_t clock() const { return cycles; }

  PageReading read() {
    PageReading reading;
    EXPECT_TRUE(read_page(page, *this, true, reading));
    return reading;
  }

  perf_event_mmap_page page{};
  uint64_t raw = 0;
  uint64_t cycles = 0;
  int counter_reads = 0;
  std::function<void()> interruption;
};

TEST_F(UserPage, NeverTakesThePackedTopDownMetricsForACount) {
  page.index = (1 << 29) + 1;
  PageReading reading;
  EXPECT_FALSE(read_page(page, *this, true, reading));
  page.index = (1 << 30) + 3 + 1;  // the fixed counter of slots
  raw = 5;
  EXPECT_EQ(read().count, 5U);
}

TEST_F(UserPage, StartsAgainIfTheKernelChangedIt) {
  page.offset = 100;
  raw = 5;
  interruption = [this] {
    page.lock += 2;
    page.index = 1;
    page.offset = 1000;
    raw = 7;
  };
  EXPECT_EQ(read().count, 1007U);
  EXPECT_EQ(counter_reads, 2);
}

TEST_F(UserPage, NeverReadsACounterThatTheEventDoesNotHave) {
  PageReading reading;
  interruption = [this] {
    page.lock += 2;
    page.index = 0;
  };
  EXPECT_FALSE(read_page(page, *this, true, reading));
  EXPECT_FALSE(read_page(page, *this, true, reading));
  page.index = 1;
  page.cap_user_rdpmc = 0;
  EXPECT_FALSE(read_page(page, *this, true, reading));
  EXPECT_EQ(counter_reads, 1);
}

TEST_F(UserPage, ExtendsTheSignAndGoesOnThroughAWrap) {
  for (const unsigned width : {32, 40, 48, 64}) {
    const uint64_t all = UINT64_MAX >> (64 - width);
    page.pmc_width = width;
    page.offset = static_cast<int64_t>(all / 2);
    raw = all / 2 + 2;  // as the kernel loads it: the top bit is set
    EXPECT_EQ(read().count, 0U) << width;
    raw = all - 9;
    const uint64_t before = read().count;
    raw = 20;
    EXPECT_EQ(read().count - before, 30U) << width;
  }
}

TEST_F(UserPage, BringsTheTimesUpToDate) {
  page.time_enabled = 5000;
  page.time_running = 2000;
  EXPECT_FALSE(read().is_timed);
  EXPECT_EQ(read().enabled_ns, 5000U);

  // Cycles times the multiplier need more than 64 bits.
  page.cap_user_time = 1;
  page.time_mult = 3U << 29;
  page.time_shift = 32;
  page.time_offset = -(uint64_t{3} << 57);
  cycles = (uint64_t{1} << 60) + 800;
  EXPECT_EQ(read().enabled_ns, 5300U);
  EXPECT_EQ(read().running_ns, 2300U);

  page.cap_user_time_short = 1;
  page.time_mask = UINT64_MAX >> 8;
  page.time_cycles = (uint64_t{1} << 60) - 16;
  cycles = 800;
  EXPECT_EQ(read().enabled_ns, 5300U);
}

TEST(Scaling, IsOfTheDifferences) {
  const auto between = [](CounterReading first, CounterReading last) {
    Snapshot span{0, 0, 0, 0, {first}};
    span.close({0, 0, 0, 0, {last}}, 1);
    const footfall_count count = settle(span.readings[0], true);
    return std::pair(count.value, count.status);
  };
  using Settled = std::pair<uint64_t, footfall_status>;
  // Scaling each end by itself would give a negative count here.
  EXPECT_EQ(between({1000, 900, 100}, {1010, 1300, 300}), Settled(20, FOOTFALL_SCALED));
  EXPECT_EQ(between({1000, 900, 100}, {1010, 1000, 200}), Settled(10, FOOTFALL_COUNTED));
  EXPECT_EQ(between({1000, 900, 100}, {1000, 1000, 100}), Settled(0, FOOTFALL_UNAVAILABLE));
  EXPECT_EQ(between({UINT64_MAX - 1, 0, 0}, {3, 9, 9}), Settled(5, FOOTFALL_COUNTED));
}

}  // namespace
}  // namespace footfall::runtime
