// Compares the last cache's misses in bursts with those in an exact run of the same accesses.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "base/thread_pool.h"
#include "memory/pipeline.h"
#include "memory/run_counts.h"

namespace footfall::test {
namespace {

constexpr uint64_t kLastLines = 16'384;

// Gives the line of the access at each time.
using LineAtTime = std::function<uint64_t(uint64_t time, std::mt19937_64& random)>;

struct MadeUpRun {
  LineAtTime line_at;
  uint64_t resident_lines = 0;
  bool has_survey = false;
  uint64_t usable_lines = kLastLines;
  const char* caches = "L1=32K:8,L2=1M:16";
  uint64_t written_one_in = 0;  // of the lines, or 0 for none
  uint64_t write_period = 0;    // The accesses at its multiples are writes too.
};

// Both kinds of run count the same accesses. The sample sees a twentieth of them all.
MemoryCounts analyse_run(const MadeUpRun& run, bool is_sample) {
  constexpr uint64_t kPeriod = 30'011;
  constexpr uint64_t kWarmUp = 1000;
  constexpr uint64_t kCounted = 500;
  constexpr uint64_t kBursts = 40;
  Catalog catalog;
  const SiteId site = catalog.intern({1, {}, 8}, false);
  const SiteId write_site = catalog.intern({1, {}, 8}, true);
  MemoryConfig config{64, parse_caches(run.caches), {}};
  config.costs.caches[1].usable_bytes = 64 * run.usable_lines;
  ThreadPool pool(1);
  MemoryPipeline pipeline(config, catalog, pool);
  const std::unique_ptr<AccessSink> sink = pipeline.accesses().begin_image({1, {"test"}});
  std::mt19937_64 random(kPeriod);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  uint64_t time = 0;
  const auto go_on = [&](uint64_t count, bool is_seen, bool counted) {
    std::vector<uint64_t> addresses(count);
    std::vector sites(count, site);
    for (size_t i = 0; i < count; ++i) {
      if (run.write_period != 0 && time % run.write_period == 0) sites[i] = write_site;
      const uint64_t line = run.line_at(time++, random);
      addresses[i] = (1ULL << 40) + 64 * line;
      if (run.written_one_in != 0 && line % run.written_one_in == 0) sites[i] = write_site;
    }
    if (is_seen) sink->accept({1, counted, 0, 0, addresses, sites});
  };
  go_on(8 * kLastLines, !is_sample, false);
  for (uint64_t burst = 0; burst < kBursts; ++burst) {
    go_on(kPeriod, !is_sample, false);
    if (is_sample) {
      sink->order({Ordering::Kind::kGap});
      sink->remap({EventKind::kGap, {1, 64 * run.resident_lines}});
    }
    go_on(run.has_survey && burst == 0 ? 3 * kLastLines : kWarmUp, true, false);
    go_on(kCounted, true, true);
  }
  sink->finish();
  return std::move(pipeline.finish().memory);
}

CountRow counts_of(const MadeUpRun& run, bool is_sample) {
  return analyse_run(run, is_sample).sites.total();
}

double miss_ratio(const MadeUpRun& run, bool is_sample) {
  const CountRow counts = counts_of(run, is_sample);
  return static_cast<double>(counts.misses(1)) / static_cast<double>(counts.misses(0));
}

LineAtTime evenly_over(uint64_t lines) {
  return [lines](uint64_t, std::mt19937_64& random) { return random() % lines; };
}

LineAtTime sweeping(uint64_t lines) {
  return [lines](uint64_t time, std::mt19937_64&) { return time % lines; };
}

TEST(PresumedDistances, GiveRandomAccessesTheirShareOfTheCache) {
  for (const uint64_t lines : {3 * kLastLines / 2, 4 * kLastLines, 64 * kLastLines}) {
    const MadeUpRun run{evenly_over(lines), lines};
    EXPECT_NEAR(miss_ratio(run, true), miss_ratio(run, false), 0.04) << lines;
  }
}

TEST(PresumedDistances, WriteBackTheWrittenLinesThatMiss) {
  for (const uint64_t lines : {kLastLines / 2, 3 * kLastLines / 2, 64 * kLastLines}) {
    for (const uint64_t written_one_in : {1, 3}) {
      const MadeUpRun run{
          .line_at = evenly_over(lines), .resident_lines = lines, .written_one_in = written_one_in};
      const auto exact = static_cast<double>(analyse_run(run, false).writebacks[1]);
      EXPECT_NEAR(static_cast<double>(analyse_run(run, true).writebacks[1]), exact, 0.12 * exact)
          << lines << " lines, written one in " << written_one_in;
    }
  }
}

TEST(PresumedDistances, GiveNoRoomToIdleData) {
  EXPECT_LT(miss_ratio({evenly_over(3 * kLastLines / 4), 100 * kLastLines}, true), 0.02);
}

// A compressor's window is like this: the newer a line is, the more often it is used.
TEST(PresumedDistances, FollowDataWhoseBusyPartMoves) {
  constexpr uint64_t kLines = 4 * kLastLines;
  const MadeUpRun run{[](uint64_t time, std::mt19937_64& random) {
                        const double age =
                            std::pow(kLines / 1024, std::uniform_real_distribution()(random));
                        return (time / 16 + kLines - std::llround(1024 * age)) % kLines;
                      },
                      kLines};
  EXPECT_NEAR(miss_ratio(run, true), miss_ratio(run, false), 0.05);
}

// The reads are too rare to keep a line in the cache. They hit because it has just been written.
TEST(PresumedDistances, KnowWhatASlowSweepHasJustPassed) {
  constexpr uint64_t kLines = 6 * kLastLines;
  const MadeUpRun run{.line_at = [](uint64_t time, std::mt19937_64& random) -> uint64_t {
                        if (time % 4 > 1) return kLines;
                        const uint64_t age = time % 4 * (1024 + random() % (kLastLines / 2));
                        return (time / 4 + kLines - age) % kLines;
                      },
                      .resident_lines = kLines,
                      .write_period = 4};
  EXPECT_NEAR(miss_ratio(run, false), 0.5, 0.02);
  const CountTable sites = analyse_run(run, true).sites;
  for (const uint32_t site : sites.busy_rows()) {
    const CountRow row = sites.row(site);
    EXPECT_NEAR(static_cast<double>(row.misses(1)) / static_cast<double>(row.misses(0)),
                is_write(site) ? 1 : 0, 0.08);
  }
}

// A hash table with a few common keys is like this.
TEST(PresumedDistances, KeepFavouriteLinesThatAreSpreadAmongOthers) {
  constexpr uint64_t kLines = 8 * kLastLines;
  const MadeUpRun run{[](uint64_t, std::mt19937_64& random) {
                        const uint64_t keys = kLines >> random() % 8;
                        return random() % keys * 2654435761 % kLines;
                      },
                      kLines};
  EXPECT_NEAR(miss_ratio(run, true), miss_ratio(run, false), 0.09);
}

TEST(PresumedDistances, NeedASurveyToTellWhetherASweepFits) {
  MadeUpRun too_large{sweeping(3 * kLastLines / 2), 3 * kLastLines / 2};
  EXPECT_EQ(miss_ratio(too_large, false), 1);
  const CountRow unsure = counts_of(too_large, true);
  too_large.has_survey = true;
  EXPECT_GT(miss_ratio(too_large, true), 0.99);
  EXPECT_LT(counts_of(too_large, true).at("doubtful_outcomes", 1),
            unsure.at("doubtful_outcomes", 1) / 3);

  EXPECT_LT(miss_ratio({sweeping(3 * kLastLines / 4), 100 * kLastLines, true}, true), 0.01);
}

// Each table fits by itself, which is all that one burst can see.
TEST(PresumedDistances, LearnFromASurveyThatPhasesPushEachOtherOut) {
  constexpr uint64_t kLines = 3 * kLastLines / 4;
  const MadeUpRun run{[](uint64_t time, std::mt19937_64& random) {
                        return time / 8000 % 4 * kLines + random() % kLines;
                      },
                      4 * kLines, true};
  EXPECT_NEAR(miss_ratio(run, true), miss_ratio(run, false), 0.08);
}

// The table fits, but the survey meets it just after a sweep that never comes again.
TEST(PresumedDistances, DoNotGoOnTrustingASurveyOfARareSweep) {
  constexpr uint64_t kSweepEnd = 8 * kLastLines + 30'011 + 2 * kLastLines;
  const MadeUpRun run{[](uint64_t time, std::mt19937_64& random) -> uint64_t {
                        if (time < kSweepEnd) return kLastLines + time % (2 * kLastLines);
                        return time % 16 == 0 ? random() % (kLastLines / 2) : time % 8;
                      },
                      kLastLines * 3 / 4, true};
  EXPECT_NEAR(miss_ratio(run, true), miss_ratio(run, false), 0.12);
}

TEST(PresumedDistances, DoubtAnInstructionMostIfItBothHitsAndMisses) {
  const auto doubt_for = [](uint64_t lines) {
    const CountRow counts = counts_of({evenly_over(lines), lines}, true);
    return static_cast<double>(counts.at("doubtful_outcomes", 1)) / kWholeDoubt /
           static_cast<double>(counts.misses(0));
  };
  EXPECT_NEAR(doubt_for(2 * kLastLines), 0.27, 0.05);
  EXPECT_LT(doubt_for(50 * kLastLines), 0.08);
}

TEST(PresumedDistances, LeaveNoDoubtAboutDataThatFits) {
  const CountRow counts = counts_of({sweeping(kLastLines / 2), kLastLines / 2}, true);
  EXPECT_EQ(counts.misses(1) + counts.at("doubtful_outcomes", 1), 0U);
}

TEST(PresumedDistances, AlsoSayWhatIsInTheUsablePartOfTheCache) {
  for (const uint64_t usable_lines : {kLastLines / 4, 7 * kLastLines / 8}) {
    const MadeUpRun run{evenly_over(3 * kLastLines / 4), 3 * kLastLines / 4, false, usable_lines};
    const auto exact = static_cast<double>(counts_of(run, false).at("stall_ns"));
    EXPECT_NEAR(static_cast<double>(counts_of(run, true).at("stall_ns")) / exact, 1, 0.1);
  }
}

TEST(PresumedDistances, CallNoPresumedMissAConflictOrCold) {
  for (const char* caches : {"L1=32K:8,L2=1M:16:shared", "L1=32K:8,L2=1M:16:private"}) {
    const CountRow counts =
        counts_of({evenly_over(4 * kLastLines), 4 * kLastLines, false, kLastLines, caches}, true);
    EXPECT_LT(counts.at("conflict_misses", 1), counts.misses(1) / 30);
    EXPECT_EQ(counts.at("cold_misses", 1), 0U);
  }
}

TEST(PresumedDistances, KeepTheConflictsOfASweepThatUsesHalfOfTheSets) {
  const MadeUpRun run{
      [](uint64_t time, std::mt19937_64&) { return time % (3 * kLastLines / 4) * 2; },
      3 * kLastLines / 2, true};
  EXPECT_EQ(miss_ratio(run, false), 1);
  EXPECT_GT(miss_ratio(run, true), 0.99);
}

// The busy loop soon has as many far touches as a survey, while the cache is far from full.
TEST(PresumedDistances, TakeNoGuessForAMeasurement) {
  MadeUpRun run{[](uint64_t time, std::mt19937_64&) {
                  return time % 16 == 0 ? kLastLines + time / 16 % (2 * kLastLines) : time % 800;
                },
                3 * kLastLines};
  const uint64_t doubt = counts_of(run, true).at("doubtful_outcomes", 1);
  run.has_survey = true;
  EXPECT_GT(counts_of(run, true).at("doubtful_outcomes", 1), doubt * 3 / 4);
}

TEST(PresumedDistances, DoubtTheMissesOfAnOnlyCache) {
  const CountRow counts =
      counts_of({evenly_over(kLastLines / 2), kLastLines / 2, false, kLastLines, "L1=1M:16"}, true);
  EXPECT_GT(counts.misses(0), 1000U);
  EXPECT_EQ(counts.at("doubtful_outcomes", 0), kWholeDoubt * counts.misses(0));
}

}  // namespace
}  // namespace footfall::test
