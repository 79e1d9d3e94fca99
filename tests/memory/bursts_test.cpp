// What the analyses make of a run that was watched in bursts. docs/watching.md has the rules.
#include "memory/report/bursts.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "base/thread_pool.h"
#include "memory/findings/explanation.h"
#include "memory/findings/gains.h"
#include "memory/pipeline.h"
#include "memory/run_counts.h"

namespace footfall::test {
namespace {

// A row of two cache levels, with so much stall in each group of bursts.
CountRow stall_by_group(const std::vector<uint64_t>& groups) {
  CountRow row(2);
  row.merge("used_parts", 0, 1);
  for (size_t i = 0; i < groups.size(); ++i) {
    row.merge(kBurstGroups[i], 0, groups[i]);
    row.merge("stall_ns", 0, groups[i]);
  }
  return row;
}

// The first row's share, in a run of these two rows.
StallShare share_of_first(const CountRow& first, const CountRow& second,
                          uint64_t bursts = 1'000'000'000, uint64_t code_ns = 0) {
  MemoryReport memory;
  memory.counts = first;
  memory.counts.merge(second);
  TimeReport& time = memory.time.emplace();
  time.code_ns = code_ns;
  time.stall_ns = memory.counts.at("stall_ns");
  memory.bursts = Bursts{bursts, 0.001};
  return stall_share(first, memory).value_or(StallShare{-1, -1});
}

TEST(StallShare, HasStudentsIntervalOverTheGroups) {
  const StallShare steady =
      share_of_first(stall_by_group({100, 200, 300, 400}), stall_by_group({300, 600, 900, 1200}));
  EXPECT_DOUBLE_EQ(steady.share, 0.25);
  EXPECT_NEAR(steady.margin, 0, 1e-6);

  // The groups' shares are 10% to 40%, whose standard deviation is 12.91 points.
  const StallShare scattered =
      share_of_first(stall_by_group({100, 200, 300, 400}), stall_by_group({900, 800, 700, 600}));
  EXPECT_DOUBLE_EQ(scattered.share, 0.25);
  EXPECT_NEAR(scattered.margin, 3.182 * 0.1291 / std::sqrt(4), 0.001);

  EXPECT_EQ(share_of_first(stall_by_group({100}), stall_by_group({300}), 1).margin, 1);
}

TEST(StallShare, AllowsForTwoBurstsThatOnlyStall) {
  // Each of 20 bursts takes 1,000 ns, so two more would have a third of all stall.
  const StallShare share =
      share_of_first(stall_by_group({500, 500}), stall_by_group({1500, 1500}), 20, 16'000);
  EXPECT_NEAR(share.margin, std::sqrt(0.25) / 3, 1e-6);
}

TEST(StallShare, AllowsForTheDoubtfulOutcomesOfTheRowAndOfTheOthers) {
  CountRow unsure = stall_by_group({500, 500});
  CountRow sure = stall_by_group({500, 500});
  for (CountRow* row : {&unsure, &sure}) row->merge("misses", 0, 24);
  // Two misses of the last level would cost as much as those 24.
  unsure.merge("doubtful_outcomes", 1, 2 * kWholeDoubt);
  EXPECT_NEAR(share_of_first(unsure, sure).margin, 2.0 / 3 - 1.0 / 2, 1e-6);
  EXPECT_NEAR(share_of_first(sure, unsure).margin, 1.0 / 2 - 1.0 / 3, 1e-6);

  // A page fault does not depend on what the caches held.
  for (CountRow* row : {&unsure, &sure}) row->merge("fault_stall_ns", 0, 1000);
  EXPECT_NEAR(share_of_first(unsure, sure).margin, 0, 1e-6);
}

TEST(StallShare, AllowsForThePageFaultsToWeighHalfAsMuchAgain) {
  CountRow faulting = stall_by_group({500, 500});
  faulting.merge("fault_stall_ns", 0, 1000);
  EXPECT_NEAR(share_of_first(faulting, stall_by_group({500, 500})).margin, 0.6 - 0.5, 1e-6);
}

TimeReport time_of_sample(const CountRow& counts, uint64_t code_ns) {
  MemoryReport memory;
  memory.counts = counts;
  TimeReport& time = memory.time.emplace();
  time.stall_ns = counts.at("stall_ns");
  time.code_ns = code_ns;
  memory.bursts = Bursts{1'000'000'000, 0.001};
  add_stall_margin(memory);
  return time;
}

TEST(StallMargin, HasTheScatterOfTheGroupsAndTheDoubtfulOutcomes) {
  CountRow steady = stall_by_group(std::vector<uint64_t>(8, 1000));
  EXPECT_NEAR(time_of_sample(steady, 8000).stall_margin, 0, 1e-6);

  // The groups' standard deviation is 10.69% of their mean.
  const CountRow scattered = stall_by_group({900, 1100, 900, 1100, 900, 1100, 900, 1100});
  EXPECT_NEAR(time_of_sample(scattered, 8000).stall_margin, 2.365 * 0.1069 / std::sqrt(8), 0.001);

  // With twice or half the stall, it would be two thirds or one third of the time.
  steady.merge("misses", 0, 24);
  steady.merge("doubtful_outcomes", 1, 2 * kWholeDoubt);
  EXPECT_NEAR(time_share_margin(time_of_sample(steady, 8000)), 1.0 / 6, 1e-6);
}

TEST(StallMargin, IsNotInflatedByManyBriefProcesses) {
  Catalog catalog;
  const SiteId site = catalog.intern({1, {}, 8}, false);
  ThreadPool pool(1);
  MemoryPipeline pipeline({64, parse_caches("L1=32K:8,L2=1M:16"), {}}, catalog, pool);
  for (uint32_t pid = 100; pid < 260; pid += 2) {
    const std::unique_ptr<AccessSink> sink = pipeline.accesses().begin_image({pid, {"test"}});
    sink->order({Ordering::Kind::kGap});
    sink->remap({EventKind::kGap, {1, 512 << 10}});
    std::vector<uint64_t> addresses(100);
    for (size_t i = 0; i < addresses.size(); ++i) addresses[i] = 0x10000000 + i * i * 64;
    sink->accept({pid, true, 0, 0, addresses, std::vector(addresses.size(), site)});
    sink->finish();
  }
  EXPECT_LT(time_of_sample(pipeline.finish().memory.sites.total(), 0).stall_margin, 0.8);
}

TEST(StallMargin, WidensTheRangeOfAGain) {
  Fault fault;
  fault.kind = FindingKind::kCapacity;
  fault.stall_ns = 4000;
  TimeReport time = time_of_sample(stall_by_group(std::vector<uint64_t>(8, 500)), 8000);
  const Gain exact = gain_of(fault, time);
  time.stall_margin = 1;
  EXPECT_LT(gain_of(fault, time).low, exact.low);
  EXPECT_GT(gain_of(fault, time).high, exact.high);
}

class AfterAGap : public testing::Test {
 protected:
  static constexpr uint64_t kStart = 0x10000000000;
  static constexpr uint64_t kPage = 4096;

  void gap(uint64_t resident_bytes) {
    sink_->order({Ordering::Kind::kGap});
    sink_->remap({EventKind::kGap, {1, resident_bytes}});
  }

  void map(uint64_t start) {
    sink_->remap({EventKind::kMap, {start, 4000 * kPage, 0, PROT_READ | PROT_WRITE}});
  }

  void write(uint64_t start, uint64_t stride, size_t count, bool counted) {
    for (size_t i = 0; i < count; ++i) {
      const uint64_t address = start + i * stride;
      sink_->accept({1, counted, 0, 0, {&address, 1}, {&site_, 1}});
    }
  }

  CountRow finish() {
    sink_->finish();
    return pipeline_.finish().memory.sites.total();
  }

  bool sample_doubts_its_totals() {
    sink_->finish();
    RunMetadata metadata;
    metadata.bursts = Bursts{1, 0.001};
    Report report;
    Losses losses;
    add_memory_results(config_, catalog_, pipeline_.finish(), metadata, report, losses);
    return std::ranges::any_of(report.get<Explanation>().notes, [](const std::string& note) {
      return note.starts_with("what L2 held before each burst is unknown");
    });
  }

  Catalog catalog_;
  const SiteId site_ = catalog_.intern({1, {}, 8}, true);
  const MemoryConfig config_{64, parse_caches("L1=32K:8,L2=1M:16"), {}};
  ThreadPool pool_{1};
  MemoryPipeline pipeline_{config_, catalog_, pool_};
  const std::unique_ptr<AccessSink> sink_ = pipeline_.accesses().begin_image({1, {"test"}});
};

TEST_F(AfterAGap, TheLastCacheHoldsAllDataThatFitsInIt) {
  gap(512 << 10);
  write(kStart, 64, 4096, true);
  const CountRow counts = finish();
  EXPECT_EQ(counts.at("unclassified_misses", 0), 4096U);
  EXPECT_EQ(counts.at("cold_misses", 0), 0U);
  EXPECT_EQ(counts.misses(1), 0U);
  EXPECT_EQ(counts.at("page_faults"), 0U);
  EXPECT_EQ(counts.at("tlb_misses"), 0U);
}

TEST_F(AfterAGap, TheTlbHoldsItsShareOfTheResidentPagesButNoAbsentOne) {
  gap(4 * config_.tlb.entries * kPage);
  write(kStart, kPage, 1000, true);
  map(2 * kStart);
  write(2 * kStart, kPage, 1000, true);
  EXPECT_NEAR(finish().at("tlb_misses"), 750 + 1000, 30);
}

TEST_F(AfterAGap, TheLastCacheHoldsItsShareOfLargerData) {
  gap(4 << 20);
  write(kStart, kPage + 64, 1000, true);
  EXPECT_NEAR(finish().misses(1), 750, 50);
}

TEST_F(AfterAGap, TheLastCacheHoldsNoMoreThanFitsInIt) {
  gap(2 << 20);
  write(kStart, 64, 1 << 18, true);
  EXPECT_GE(finish().misses(1), (1U << 18) - (1U << 14));
}

TEST_F(AfterAGap, TheLastCacheHoldsNoLineOfANewPage) {
  gap(512 << 10);
  map(kStart);
  write(kStart, 64, 4096, true);
  EXPECT_EQ(finish().misses(1), 4096U);
}

TEST_F(AfterAGap, NewPagesPushOldDataOutOfTheLastCache) {
  gap(768 << 10);
  map(2 * kStart);
  write(2 * kStart, 64, 12'288, false);
  write(kStart, 64, 12'288, true);
  EXPECT_GT(finish().misses(1), 10'000U);
}

TEST_F(AfterAGap, NoWriteBackIsPresumedOnceTheLastCacheHasBeenFilled) {
  constexpr size_t kLines = 1 << 14;
  const SiteId read = catalog_.intern({1, {}, 8}, false);
  gap(8 << 20);
  map(2 * kStart);
  std::vector<uint64_t> clean(kLines);
  for (size_t i = 0; i < kLines; ++i) clean[i] = kStart + 64 * i;
  sink_->accept({1, false, 0, 0, clean, std::vector(kLines, read)});
  write(2 * kStart, 64, kLines / 2, true);
  sink_->finish();
  EXPECT_EQ(pipeline_.finish().memory.writebacks[1], 0U);
}

TEST_F(AfterAGap, ASampleSaysSoIfItsLastMissesAreMuchInDoubt) {
  gap(3 << 19);
  write(kStart, 64, 4096, true);
  EXPECT_TRUE(sample_doubts_its_totals());
}

TEST_F(AfterAGap, ASampleOfDataThatFitsHasNoSuchNote) {
  gap(512 << 10);
  write(kStart, 64, 4096, true);
  EXPECT_FALSE(sample_doubts_its_totals());
}

TEST_F(AfterAGap, MemoryThatWasJustGivenBackMayStillFillTheLastCache) {
  gap(4 << 20);
  gap(512 << 10);
  write(kStart, 64, 4096, true);
  EXPECT_GT(finish().at("doubtful_outcomes", 1), 1000 * kWholeDoubt);
}

TEST_F(AfterAGap, OnlyTheFaultsThatAreDueCountUnlessTheyAreSteady) {
  gap(0);
  map(kStart);
  uint64_t page = 0;
  const auto fault = [&](size_t count, bool counted) {
    write(kStart + std::exchange(page, page + count) * kPage, kPage, count, counted);
  };
  fault(1, true);
  sink_->remap({EventKind::kFaultsDue, {20}});
  fault(15, false);
  fault(1000, true);
  sink_->remap({EventKind::kFaultsDue, {0, 1}});
  fault(1000, false);
  fault(300, true);
  const CountRow counts = finish();
  EXPECT_EQ(counts.at("page_faults"), 321U);
  EXPECT_EQ(counts.at("fault_stall_ns"), 321 * config_.costs.page_fault_ns);
  EXPECT_EQ(pipeline_.due_faults_met(), 20U);
}

TEST_F(AfterAGap, FaultsThatAreNeverMetDoNotPileUp) {
  gap(0);
  for (int turn = 0; turn < 100; ++turn) sink_->remap({EventKind::kFaultsDue, {2}});
  map(kStart);
  write(kStart, kPage, 1000, false);
  sink_->finish();
  const CountTable& sites = pipeline_.finish().memory.sites;
  EXPECT_EQ(sites.busy_rows(), std::vector{site_});
  EXPECT_EQ(sites.at(site_, "page_faults"), 16U);
}

// Each read misses the first cache, and needs the one before it. The first estimate lets them
// overlap, and only a sample of the code can tell that they do not.
uint64_t stall_of_a_chase_after(size_t probes) {
  constexpr uint32_t kReads = 200;
  Catalog catalog;
  const std::vector sites(kReads, catalog.intern({1, {}, 8}, false));
  ThreadPool pool(1);
  MemoryPipeline pipeline({64, parse_caches("L1=32K:8,L2=1M:16"), {}}, catalog, pool);
  const std::unique_ptr<AccessSink> sink = pipeline.accesses().begin_image({1, {"test"}});
  sink->order({Ordering::Kind::kGap});
  sink->remap({EventKind::kGap, {1, 512 << 10}});
  uint64_t step = 0;
  const auto chase = [&](bool counted) {
    auto probe = std::make_shared<CodeSample>(CodeSample{CodeSample::Kind::kProbe});
    std::vector<uint64_t> addresses;
    for (uint32_t i = 0; i < kReads; ++i, ++step) {
      addresses.push_back(0x10000000 + step * (step + 1) / 2 * 37 % 8192 * 64);
      probe->operations.push_back({addresses.back(),
                                   i + 1,
                                   {1},
                                   {},
                                   {1, Operation::kNoTarget},
                                   Operation::Work::kMove,
                                   Operation::Access::kLoad});
    }
    probe->blocks.push_back({1, {}, kReads, 2 * kReads, true});
    sink->accept({1, counted, 0, 0, addresses, sites});
    return probe;
  };
  for (size_t i = 0; i < 20; ++i) {
    sink->sample(std::make_shared<CodeSample>(CodeSample{CodeSample::Kind::kBegin}));
    const std::shared_ptr<CodeSample> probe = chase(false);
    if (i < probes) sink->sample(probe);
  }
  chase(true);
  sink->finish();
  return pipeline.finish().memory.sites.total().at("stall_ns");
}

TEST(Probes, CorrectTheStallsOnceTheCachesAreWarm) {
  const uint64_t estimate = stall_of_a_chase_after(0);
  EXPECT_EQ(stall_of_a_chase_after(8), estimate);
  EXPECT_GT(stall_of_a_chase_after(20), 2 * estimate);
}

TEST_F(AfterAGap, ThePaceHasThePageFaultsOfTheLatestWarmUpsStart) {
  gap(0);
  const double without_faults = pipeline_.ns_per_access();
  map(kStart);
  write(kStart, 64, 200'000, false);
  EXPECT_NEAR(pipeline_.ns_per_access() - without_faults, config_.costs.page_fault_ns / 64, 0.1);

  gap(0);
  write(kStart, 8, 110'000, false);
  map(2 * kStart);
  write(2 * kStart, 64, 200'000, false);
  EXPECT_EQ(pipeline_.ns_per_access(), without_faults);
  EXPECT_EQ(finish().accesses(), 0U);
}

}  // namespace
}  // namespace footfall::test
