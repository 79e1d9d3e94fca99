#include "memory/cache/slow_sweeps.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace footfall::test {
namespace {

// In each burst a sweep makes 200 steps, and each step takes ten units of time.
class Sweeping : public testing::Test {
 protected:
  static constexpr uint32_t kSteps = 200;
  static constexpr uint32_t kStepTime = 10;

  // Returns the last line.
  uint64_t burst_at(std::initializer_list<uint64_t> starts, int64_t step = 1) {
    sweeps_.begin_burst(time_);
    time_ = 0;
    uint64_t line = 0;
    for (const uint64_t start : starts) {
      for (uint32_t i = 0; i < kSteps; ++i)
        sweeps_.follow(line = start + i * step, 2, time_ += kStepTime);
    }
    return line;
  }

  uint64_t bursts_at(std::initializer_list<uint64_t> starts, int64_t step = 1) {
    uint64_t head = 0;
    for (const uint64_t start : starts) head = burst_at({start}, step);
    return head;
  }

  double time_since(uint64_t line) const { return sweeps_.history_of(line).time_since; }
  double lap_time_at(uint64_t line) const { return sweeps_.history_of(line).lap_time; }

  SlowSweeps sweeps_;
  uint32_t time_ = 0;
};

TEST_F(Sweeping, HasPassedTheLinesBehindItButNoneAhead) {
  const uint64_t head = bursts_at({10'000, 20'000, 35'000, 40'000, 50'000, 60'000});
  EXPECT_NEAR(time_since(head - 30'000), 300'000, 3000);
  EXPECT_NEAR(lap_time_at(head + 1), 502'000, 5000);
  EXPECT_EQ(time_since(head + 1000), SlowSweeps::kNever);
  EXPECT_EQ(time_since(9000), SlowSweeps::kNever);
}

TEST_F(Sweeping, MayGoDown) {
  const uint64_t head = bursts_at({60'000, 50'000, 40'000, 30'000, 20'000, 10'000}, -1);
  EXPECT_NEAR(time_since(head + 30'000), 300'000, 3000);
  EXPECT_EQ(time_since(head - 1000), SlowSweeps::kNever);
}

TEST_F(Sweeping, KeepsItsTrailWhenItStartsAnotherLap) {
  const uint64_t head = bursts_at({10'000, 20'000, 30'000, 40'000, 50'000, 60'000, 12'000});
  EXPECT_NEAR(time_since(50'000), 10 * (head - 10'000 + 10'200), 2000);
}

TEST_F(Sweeping, IsNotSlowIfItsPlaceIsAMatterOfChance) {
  const uint64_t head = bursts_at({10'000, 50'000, 30'000, 60'000, 20'000, 25'000, 40'000});
  EXPECT_EQ(lap_time_at(head), 0);
}

TEST_F(Sweeping, DoesNotLeapIntoOtherData) {
  const uint64_t head = bursts_at({10'000, 20'000, 30'000, 40'000, 50'000, 900'000});
  EXPECT_EQ(time_since(head - 30'000), SlowSweeps::kNever);
}

TEST_F(Sweeping, DoesNotBeginWithALeapFromOtherData) {
  bursts_at({10'000, 900'000, 910'000, 920'000, 930'000, 940'000});
  EXPECT_EQ(time_since(800'000), SlowSweeps::kNever);
  EXPECT_NE(time_since(920'000), SlowSweeps::kNever);
}

// The merges of a sort move on as a whole, but go over their data many times.
TEST_F(Sweeping, IsNotSlowIfItKeepsGoingBack) {
  uint64_t head = 0;
  for (uint64_t at = 10'000; at < 90'000; at += 10'000) head = burst_at({at, at, at});
  EXPECT_EQ(lap_time_at(head), 0);
}

TEST_F(Sweeping, SaysNothingOfTheLinesThatItSkips) {
  const uint64_t head = bursts_at({10'000, 20'000, 30'000, 40'000, 50'000, 60'000}, 8);
  EXPECT_GT(lap_time_at(head), 0);
  EXPECT_EQ(time_since(head - 30'000), SlowSweeps::kNever);
}

}  // namespace
}  // namespace footfall::test
