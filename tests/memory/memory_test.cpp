// The whole memory analysis against its plain twin, on random traces and random machines.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <numeric>

#include "base/thread_pool.h"
#include "memory/core/condenser.h"
#include "memory/locality/curve_estimator.h"
#include "memory/pipeline.h"
#include "memory/report/summary.h"
#include "memory/run_counts.h"
#include "support/dice.h"
#include "support/each_isa.h"
#include "support/plain_memory.h"

namespace footfall::test {
namespace {

using Trace = std::vector<PlainAccess>;

MemoryConfig random_config(Dice& dice) {
  MemoryConfig config;
  config.cache_line_bytes = dice.pick({1, 2, 4, 32, 64, 64, 64, 64, 128});
  for (uint32_t level = 0, levels = 1 + dice.below(3); level < levels; ++level) {
    const uint32_t ways = dice.pick({1, 2, 4, 8, 11, 12, 16, 20, 24, 25, 70});
    const uint64_t sets = dice.pick({1, 3, 8, 64, 64, 100}) << 2 * level;
    config.caches.push_back({"L" + std::to_string(level + 1), sets * ways * config.cache_line_bytes,
                             ways, dice.one_in(2)});
  }
  config.tlb.ways = dice.pick({1, 4, 8, 8, 32});
  config.tlb.entries = config.tlb.ways * dice.pick({1, 3, 16, 256});
  config.tlb.page_bytes = uint64_t{config.cache_line_bytes} * dice.pick({1, 8, 64, 64});
  return config;
}

// Phases of sweeps, hot loops and scatter, of lengths on both sides of every internal boundary.
Trace random_trace(Dice& dice) {
  const size_t length = dice.pick({1, 2, 63, 4095, 4096, 4097, 8192, 20000, 30000});
  const uint32_t threads = dice.pick({1, 1, 3});
  const bool all_counted = !dice.one_in(3);
  Trace trace;
  while (trace.size() < length) {
    const ThreadId thread = 1 + dice.below(threads);
    const bool counted = all_counted || dice.one_in(2);
    const uint64_t base =
        dice.one_in(8) ? UINT64_MAX - 3000 : uint64_t{dice.pick({0, 0, 0, 1, 1 << 25})} << 38;
    const uint32_t stride = dice.pick({0, 0, 0, 1, 8, 64, 4096});
    const uint32_t span = dice.pick({100, 2000, 2000, 20000, 4000000});
    const uint32_t write_odds = dice.pick({1, 3, 50});
    for (uint32_t i = 0, end = dice.pick({1, 30, 700, 9000}); i < end && trace.size() < length;
         ++i) {
      const uint64_t offset = stride == 0 ? dice.below(span) : uint64_t{i} * stride % span;
      const uint32_t size = dice.one_in(400) ? 832 : dice.pick({1, 1, 4, 8, 8, 10});
      trace.push_back(
          {thread, base + offset, size, dice.one_in(write_odds), counted, 1 + dice.below(5)});
    }
  }
  return trace;
}

void play(const Trace& trace, Catalog& catalog, AccessConsumer& consumer, Dice& dice,
          const std::vector<PlainRemap>& remaps = {}) {
  const auto sink = consumer.begin_image({1, {"test"}});
  auto remap = remaps.begin();
  for (size_t at = 0; at < trace.size();) {
    for (; remap != remaps.end() && remap->before == at; ++remap) sink->remap(remap->event);
    const size_t end = remap != remaps.end() ? remap->before : trace.size();
    const PlainAccess& first = trace[at];
    std::vector<uint64_t> addresses;
    std::vector<SiteId> sites;
    for (size_t most = 1 + dice.below(3000); most > 0 && at < end; --most, ++at) {
      const PlainAccess& access = trace[at];
      if (access.thread != first.thread || access.counted != first.counted) break;
      addresses.push_back(access.address);
      sites.push_back(catalog.intern(
          {0, {{}, catalog.intern(SourceLine{"a.c", access.place})}, access.size}, access.write));
    }
    sink->accept({first.thread, first.counted, 0, 0, addresses, sites});
  }
  sink->finish();
}

MemoryReport analyse(const Trace& trace, const MemoryConfig& config, Dice& dice,
                     const std::vector<PlainRemap>& remaps = {}) {
  Catalog catalog;
  ThreadPool pool(1 + dice.below(5));
  MemoryPipeline pipeline(config, catalog, pool);
  play(trace, catalog, pipeline.accesses(), dice, remaps);
  return summarise(config, catalog, pipeline.finish().memory);
}

void expect_same_cache(const CacheReport& fast, const PlainCacheCounts& plain) {
  EXPECT_EQ(std::tie(fast.accesses, fast.read_misses, fast.write_misses, fast.writebacks),
            std::tie(plain.accesses, plain.read_misses, plain.write_misses, plain.writebacks))
      << fast.shape.name;
}

void expect_same_caches(const MemoryReport& fast, PlainMemory plain) {
  expect_same_cache(fast.tlb, plain.tlb);
  EXPECT_EQ(fast.counts.at("page_faults"), plain.page_faults);
  for (size_t level = 0; level < plain.caches.size(); ++level) {
    expect_same_cache(fast.caches[level], plain.caches[level]);
    for (const SourceLineReport& line : fast.lines) {
      EXPECT_EQ(line.cost.misses(level), plain.caches[level].misses_by_place[line.line]);
      EXPECT_EQ(line.cost.at("tlb_misses"), plain.tlb.misses_by_place[line.line]);
    }
  }
}

void expect_same_reuse(const MemoryReport& fast, const PlainMemory& plain) {
  EXPECT_EQ(fast.totals.footprint_lines, plain.footprint_lines);
  EXPECT_EQ(fast.cold_touches, plain.misses_at(UINT32_MAX));
  EXPECT_GE(fast.miss_curve.back().lines, plain.footprint_lines);
  for (const CurvePoint& point : fast.miss_curve) {
    EXPECT_EQ(point.misses, plain.misses_at(point.lines)) << point.lines;
  }
  uint64_t touches = fast.cold_touches;
  for (const ReuseBin& bin : fast.reuse) {
    EXPECT_EQ(bin.count, plain.misses_at(bin.min) - plain.misses_at(bin.max + 1)) << bin.min;
    touches += bin.count;
  }
  EXPECT_EQ(touches, plain.distances.size());
}

using Windows = std::map<std::pair<ThreadId, uint64_t>, std::vector<uint32_t>>;

Windows plain_windows_for(const MemoryReport& report, const Trace& trace) {
  Windows windows;
  for (const ThreadReport& thread : report.threads) {
    for (const WorkingSetSummary& size : report.working_set) {
      windows[{thread.tid, size.window_accesses}] =
          plain_windows(trace, thread.tid, size.window_accesses, report.cache_line_bytes);
    }
  }
  return windows;
}

WindowBucket sum_up(std::span<const uint32_t> sizes) {
  return {std::ranges::min(sizes), std::ranges::max(sizes),
          std::accumulate(sizes.begin(), sizes.end(), uint64_t{0})};
}

void expect_same_sizes(const WindowSeries& exact, const std::vector<uint32_t>& plain) {
  ASSERT_EQ(exact.windows, plain.size());
  for (size_t i = 0; i < exact.buckets.size(); ++i) {
    ASSERT_EQ(exact.buckets[i], sum_up({&plain[i * exact.windows_per_bucket], exact.windows_in(i)}))
        << "bucket " << i << " of " << plain.size() << " windows";
  }
}

void expect_same_series(const WorkingSetSeries& series, const std::vector<uint32_t>& plain) {
  expect_same_sizes(series.exact, plain);
  ASSERT_EQ(series.estimated.windows, series.window_accesses < 4096 ? 0 : plain.size());
  for (size_t i = 0; i < series.estimated.windows; ++i) {
    EXPECT_NEAR(series.estimated.buckets[i].max, plain[i], 2 + plain[i] * 0.15);
  }
}

void expect_same_windows(const MemoryReport& fast, const Windows& plain) {
  for (const ThreadReport& thread : fast.threads) {
    EXPECT_EQ(thread.working_set.back().exact.windows, 1U);
    EXPECT_EQ(thread.working_set.back().exact.buckets[0].max, thread.totals.footprint_lines);
    for (const WorkingSetSeries& series : thread.working_set) {
      expect_same_series(series, plain.at({thread.tid, series.window_accesses}));
    }
  }
  for (const WorkingSetSummary& summary : fast.working_set) {
    std::vector<uint32_t> all;
    for (const ThreadReport& thread : fast.threads) {
      std::ranges::copy(plain.at({thread.tid, summary.window_accesses}), std::back_inserter(all));
    }
    EXPECT_EQ(summary.windows, all.size());
    EXPECT_EQ(summary.exact, sum_up(all));
  }
}

class MemoryAnalysis : public testing::TestWithParam<int> {};

TEST_P(MemoryAnalysis, EqualsItsPlainTwin) {
  Dice dice(GetParam());
  const MemoryConfig config = random_config(dice);
  const Trace trace = random_trace(dice);
  const PlainMemory plain = plain_memory(trace, config);
  const Windows windows = plain_windows_for(analyse(trace, config, dice), trace);
  with_each_isa([&] {
    SCOPED_TRACE(testing::Message() << "instruction set " << static_cast<int>(isa_level()));
    const MemoryReport fast = analyse(trace, config, dice);
    const uint64_t writes =
        std::ranges::count_if(trace, [](const auto& a) { return a.counted && a.write; });
    const uint64_t reads = std::ranges::count(trace, true, &PlainAccess::counted) - writes;
    EXPECT_EQ(std::tie(fast.totals.reads, fast.totals.writes), std::tie(reads, writes));
    EXPECT_EQ(std::accumulate(fast.read_sizes.begin(), fast.read_sizes.end(), uint64_t{0}), reads);
    expect_same_caches(fast, plain);
    expect_same_reuse(fast, plain);
    expect_same_windows(fast, windows);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, MemoryAnalysis, testing::Range(0, 80));

class MemoryAnalysisWithPages : public testing::TestWithParam<int> {};

TEST_P(MemoryAnalysisWithPages, EqualsItsPlainTwin) {
  constexpr uint64_t kStart = uint64_t{0x7f} << 40;
  constexpr uint32_t kPages = 4 * 512;
  Dice dice(GetParam());
  MemoryConfig config{64, parse_caches("L1=32K:8"), {}};
  config.tlb.ways = dice.pick({2, 8, 32});
  config.tlb.entries = config.tlb.ways * dice.pick({1, 3, 64});
  config.tlb.is_page_size_fixed = dice.one_in(6);
  config.huge_pages = static_cast<HugePagePolicy>(GetParam() % 3);
  Trace trace;
  std::vector<PlainRemap> remaps;
  while (trace.size() < 12'000) {
    const uint32_t unit = dice.pick({1, 512, 512});
    const uint32_t first = dice.below(kPages / unit) * unit;
    const uint32_t pages = (1 + dice.below(std::min((kPages - first) / unit, 40U))) * unit;
    const int advice = dice.pick({MADV_HUGEPAGE, MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_DONTNEED});
    const std::array kinds = {EventKind::kMap, EventKind::kMap, EventKind::kUnmap,
                              EventKind::kAdvise, EventKind::kAdvise};
    remaps.push_back({trace.size(),
                      {kinds[dice.below(kinds.size())],
                       {kStart + uint64_t{first} * 4096, uint64_t{pages} * 4096,
                        static_cast<uint64_t>(advice), dice.one_in(8) ? kMapShared : 0},
                       dice.one_in(8) ? "/data" : ""}});
    const ThreadId thread = dice.below(2);
    for (uint32_t i = 1 + dice.below(400); i > 0; --i)
      trace.push_back({thread,
                       kStart + uint64_t{dice.below(kPages / 16)} * 16 * 4096 + dice.below(5000), 8,
                       dice.one_in(2)});
  }
  expect_same_caches(analyse(trace, config, dice, remaps), plain_memory(trace, config, remaps));
}

INSTANTIATE_TEST_SUITE_P(Seeds, MemoryAnalysisWithPages, testing::Range(0, 18));

TEST(MemoryAnalysisOf, ManyThreadsKeepsTheirCachesCoherent) {
  Dice dice(3);
  Trace trace;
  for (int turn = 0; turn < 4000; ++turn) {
    const ThreadId thread = dice.below(70);
    for (uint32_t i = dice.below(9); i > 0; --i)
      trace.push_back({thread, dice.below(6000), 8, dice.one_in(30)});
  }
  const MemoryConfig config{64, parse_caches("L1=2K:4,L2=4K:32,L3=1M:8"), {}};
  expect_same_caches(analyse(trace, config, dice), plain_memory(trace, config));
}

TEST(MemoryAnalysisOf, ALongRunWithoutSmallScalesHasTheSameLargeOnes) {
  Dice dice(4);
  Trace trace;
  for (uint64_t i = 0; i < Condenser::kAccessesOfShortRun + 30'000; ++i)
    trace.push_back(
        {i < 280'000 ? 1U : 2U, dice.below(dice.one_in(9) ? 900'000 : 5000), 8, dice.one_in(3)});
  MemoryConfig config{64, parse_caches("L1=32K:8,L2=256K:8"), {}};
  const MemoryReport whole = analyse(trace, config, dice);
  config.has_small_scales = false;
  const MemoryReport large = analyse(trace, config, dice);
  const PlainMemory plain = plain_memory(trace, config);
  expect_same_caches(large, plain);
  expect_same_reuse(large, plain);
  EXPECT_EQ(std::pair(whole.miss_curve[0].lines, large.miss_curve[0].lines), std::pair(1UL, 256UL));
  EXPECT_EQ(large.working_set[0].window_accesses, 4096U);
  for (size_t thread = 0; thread < 2; ++thread) {
    ASSERT_EQ(large.threads[thread].working_set.size() + 12,
              whole.threads[thread].working_set.size());
    for (size_t i = 0; i < large.threads[thread].working_set.size(); ++i) {
      EXPECT_EQ(large.threads[thread].working_set[i].exact.buckets,
                whole.threads[thread].working_set[i + 12].exact.buckets);
    }
  }

  trace.resize(Condenser::kAccessesOfShortRun);
  const MemoryReport brief = analyse(trace, config, dice);
  EXPECT_EQ(std::pair(brief.miss_curve[0].lines, brief.working_set[0].window_accesses),
            std::pair(1UL, 1UL));
}

// A few lines are hot, some come back after several blocks, and the set of them moves on slowly.
Trace trace_with_long_epochs(Dice& dice) {
  Trace trace;
  uint64_t base = 0;
  while (trace.size() < Condenser::kAccessesOfShortRun + 3 * kLapAccesses) {
    const uint32_t rare_lines = dice.pick({30, 200, 200, 400});
    const uint32_t rarity = dice.pick({2, 50, 300});
    const uint32_t spill_odds = dice.pick({2, 500, 100'000});
    base += dice.below(60);
    for (uint32_t left = dice.pick({4096, 9000, 40'000}); left > 0; --left) {
      const bool is_rare = dice.one_in(rarity);
      const uint64_t line = base + dice.below(is_rare ? rare_lines : 12);
      // Rare lines lie in pages of their own, so that they fault and crowd a set now and then.
      const uint64_t address = line * (is_rare && line % 16 == 0 ? 4096 : 64);
      trace.push_back({1, address + 56, dice.one_in(spill_odds) ? 80U : 8U, dice.one_in(4), true,
                       1 + dice.below(5)});
    }
  }
  return trace;
}

TEST(MemoryAnalysisOf, EpochsOfSeveralBlocksEqualThePlainTwinWithOrWithoutSmallScales) {
  for (const int seed : {1, 2, 3}) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Trace trace = trace_with_long_epochs(dice);
    MemoryConfig config{64, parse_caches("L1=32K:16,L2=64K:8"), {}};
    const PlainMemory plain = plain_memory(trace, config);
    const MemoryReport first = analyse(trace, config, dice);
    const Windows windows = plain_windows_for(first, trace);
    with_each_isa([&] {
      for (const bool has_small_scales : {true, false}) {
        config.has_small_scales = has_small_scales;
        const MemoryReport fast = analyse(trace, config, dice);
        expect_same_caches(fast, plain);
        expect_same_reuse(fast, plain);
        EXPECT_EQ(fast.working_set[0].window_accesses, has_small_scales ? 1U : 4096U);
        for (const WorkingSetSeries& series : fast.threads[0].working_set) {
          const std::vector<uint32_t>& own = windows.at({1, series.window_accesses});
          has_small_scales ? expect_same_series(series, own) : expect_same_sizes(series.exact, own);
        }
        EXPECT_GT(fast.counts.at("fault_stall_ns"), 0U);
        EXPECT_EQ(fast.counts.at("stall_ns"), first.counts.at("stall_ns"));
      }
    });
  }
}

TEST(MemoryAnalysisOf, ThreadsBeyondTheBusiestAreSummedInOneRow) {
  constexpr ThreadId kThreads = 400;
  Dice dice(5);
  Trace trace;
  for (ThreadId thread = 0; thread < kThreads; ++thread) {
    for (uint64_t i = 0; i <= thread * 7 % kThreads; ++i) trace.push_back({thread, i * 16});
  }
  const MemoryReport fast = analyse(trace, {64, parse_caches("L1=1K:2"), {}}, dice);
  constexpr uint64_t kSummed = kThreads - Condenser::kMostThreadRows;
  ASSERT_EQ(fast.threads.size(), Condenser::kMostThreadRows + 1);
  EXPECT_EQ(std::tuple(fast.thread_count, fast.processes[0].threads, fast.totals.reads),
            std::tuple(kThreads, kThreads, trace.size()));
  EXPECT_EQ(fast.threads.back().summed_threads, kSummed);
  EXPECT_EQ(fast.threads.back().totals.reads, kSummed * (kSummed + 1) / 2);
  for (const WorkingSetSummary& summary : fast.working_set) {
    std::vector<uint32_t> all;
    for (ThreadId thread = 0; thread < kThreads; ++thread)
      std::ranges::copy(plain_windows(trace, thread, summary.window_accesses, 64),
                        std::back_inserter(all));
    EXPECT_EQ(summary.windows, all.size());
    EXPECT_EQ(summary.exact, sum_up(all));
  }
}

TEST(MemoryAnalysisOf, AnEstimateFromEveryLineIsExact) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const MemoryConfig config = random_config(dice);
    const Trace trace = random_trace(dice);
    const MemoryReport exact = analyse(trace, config, dice);
    with_each_isa([&] {
      Catalog catalog;
      CurveEstimator estimator(config, 1, catalog);
      play(trace, catalog, estimator, dice);
      const EstimateReport estimate = summarise(config, 1, estimator.counts());
      EXPECT_EQ(std::tie(estimate.writes, estimate.touches, estimate.footprint_lines),
                std::tie(exact.totals.writes, exact.touches, exact.totals.footprint_lines));
      EXPECT_TRUE(std::ranges::equal(
          estimate.miss_curve, exact.miss_curve, [](const auto& a, const auto& b) {
            return a.lines == b.lines && a.misses == b.misses && a.standard_error == 0;
          }));
    });
  }
}

TEST(MemoryAnalysisOf, ALongTraceKeepsBoundedExactSeries) {
  Dice dice(1);
  Trace trace;
  for (uint64_t i = 0; i < 600'000; ++i) trace.push_back({1, dice.below(1 + i % 70'000), 4});
  const MemoryReport fast = analyse(trace, {64, parse_caches("L1=1K:2"), {}}, dice);
  for (const size_t bits : {0, 3, 8, 9, 13}) {
    const WorkingSetSeries& series = fast.threads.at(0).working_set.at(bits);
    EXPECT_LE(series.exact.buckets.size(), 1024U);
    expect_same_series(series, plain_windows(trace, 1, series.window_accesses, 64));
  }
}

TEST(MemoryAnalysisOf, TheCurveIsExactAtACacheOfAnySize) {
  Dice dice(2);
  Trace trace;
  for (int i = 0; i < 60'000; ++i) trace.push_back({1, uint64_t{dice.below(9000)} * 64});
  const MemoryConfig config{64, parse_caches("L1=" + std::to_string(5003 * 64) + ":1"), {}};
  const MemoryReport fast = analyse(trace, config, dice);
  EXPECT_EQ(std::ranges::count(fast.miss_curve, 5003, &CurvePoint::lines), 1);
  expect_same_reuse(fast, plain_memory(trace, config));
}

}  // namespace
}  // namespace footfall::test
