#include "memory/time/stall_rows.h"

#include <gtest/gtest.h>

namespace footfall::test {
namespace {

constexpr uint64_t kMisses = 300;

// Sites of one function, each with so many misses.
class SitesOfOneFunction {
 public:
  uint32_t add(double estimate_ns, double lone_ns) {
    const SiteId site = catalog_.intern(Site{++address_, {}, 8}, false);
    rows_.expect_sites(catalog_.site_count());
    const uint32_t number = rows_.number_of(site, catalog_);
    rows_[number].misses[1][0] = kMisses;
    rows_[number].all.estimates[0] = kMisses * estimate_ns;
    rows_[number].lone_ns[0] = kMisses * lone_ns;
    return number;
  }

  void sample(uint32_t number, size_t count, double stall_ns, bool is_counted = true) {
    const auto estimate_ns = static_cast<float>(rows_[number].all.estimates[0] / kMisses);
    rows_.learn(
        std::vector<SampledMiss>(
            count,
            {.row = number, .estimate_ns = estimate_ns, .is_measured = true, .stall_ns = stall_ns}),
        is_counted);
  }

  uint64_t stall_ns(uint32_t number) const {
    return rows_.finish(catalog_, 1)[number].counts.at("stall_ns");
  }

 private:
  Catalog catalog_;
  StallRows rows_;
  uint64_t address_ = 0;
};

TEST(StallRows, GiveASiteWithNoSampleTheFactorOfItsFunction) {
  SitesOfOneFunction sites;
  const uint32_t sampled = sites.add(10, 100);
  const uint32_t other = sites.add(10, 100);
  sites.sample(sampled, 297, 90);
  EXPECT_NEAR(sites.stall_ns(other), kMisses * 90, kMisses);
}

TEST(StallRows, InferNoMoreFromAnOutlierThanTheMissesCouldCost) {
  SitesOfOneFunction sites;
  const uint32_t sampled = sites.add(1, 4);
  const uint32_t other = sites.add(1, 4);
  sites.sample(sampled, 1, 500);
  EXPECT_EQ(sites.stall_ns(other), kMisses * 8);
  EXPECT_EQ(sites.stall_ns(sampled), kMisses * 8 + 500);
  sites.sample(other, 1, 5000, false);
  EXPECT_EQ(sites.stall_ns(other), kMisses * 8);
}

}  // namespace
}  // namespace footfall::test
