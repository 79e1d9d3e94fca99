#include "selection/burst_pacer.h"

#include <gtest/gtest.h>

#include <array>

namespace footfall::test {
namespace {

using namespace std::chrono_literals;

// A made-up program spends 10 s on accesses of 0.25 ns, and then 10 s on accesses of 50 ns.
TEST(BurstPacer, CountsEachPhaseByItsShareOfTheAccesses) {
  constexpr std::array kNsPerAccess = {0.25, 50.0};
  const WatchPlan plan;
  size_t phase = 0;
  BurstPacer pacer(plan, {[&] { return kNsPerAccess[phase]; }, [](double ns) { return ns; }});
  BurstPacer::Clock::time_point now;
  pacer.restart(now);
  std::array<double, 2> counted{};
  for (; phase < 2; ++phase) {
    for (double work_ns = 0; work_ns < 1e10;) {
      if (pacer.phase() == BurstPacer::Phase::kGap) {
        work_ns += 1e6;
        pacer.tick(now += 1ms);
        continue;
      }
      const uint64_t accesses = std::min<uint64_t>(pacer.remaining(), 1000);
      if (pacer.phase() == BurstPacer::Phase::kCounting)
        counted[phase] += static_cast<double>(accesses);
      work_ns += static_cast<double>(accesses) * kNsPerAccess[phase];
      pacer.advance(accesses, now += accesses * 60ns);
    }
  }
  EXPECT_NEAR(counted[0] / counted[1], 200, 30);
  EXPECT_NEAR(pacer.counted_share(now), 1.0 / 800, 0.0001);
  EXPECT_GT(pacer.bursts(), 40U);
}

}  // namespace
}  // namespace footfall::test
