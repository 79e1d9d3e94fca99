#include "memory/time/pace_meter.h"

#include <gtest/gtest.h>

namespace footfall::test {
namespace {

// Gives the meter so many probes of the block at that address.
void probe(PaceMeter& meter, int count, uint64_t address, double ns_per_touch) {
  constexpr uint32_t kTouches = 100;
  CodeSample sample;
  sample.operations.emplace_back().end_touch = kTouches;
  sample.blocks.push_back({address, {}, 1, 4 * kTouches, true});
  for (int i = 0; i < count; ++i) meter.add_probe(sample, {kTouches * ns_per_touch}, 0);
}

double pace_of(double early_ns, uint64_t late_address, double late_ns) {
  PaceMeter meter;
  probe(meter, 5, 0x9000, 77);
  meter.restart();
  probe(meter, 2, 0x1000, early_ns);
  probe(meter, 60, late_address, late_ns);
  return meter.ns_per_touch();
}

TEST(PaceMeter, GoesByTheStartOfAWarmUpThatLeavesOrEntersASlowPhase) {
  EXPECT_DOUBLE_EQ(pace_of(20, 0x2000, 0.5), 20);
  EXPECT_DOUBLE_EQ(pace_of(0.5, 0x2000, 20), 0.5);
}

TEST(PaceMeter, DoesNotTakeColdCachesForAnotherPhase) {
  EXPECT_NEAR(pace_of(20, 0x1000, 4), 4, 0.01);
  EXPECT_NEAR(pace_of(1, 0x2000, 0.3), 0.3, 0.01);
}

}  // namespace
}  // namespace footfall::test
