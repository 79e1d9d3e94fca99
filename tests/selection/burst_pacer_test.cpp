#include "selection/burst_pacer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

namespace footfall::test {
namespace {

using namespace std::chrono_literals;

// Runs a made-up program under a pacer.
struct PacedRun {
  PacedRun() { pacer.restart(now); }

  // It ends in a gap, so that no burst spans two phases of the program.
  void work(double ns) {
    for (const double end = work_ns + ns;
         work_ns < end || pacer.phase() != BurstPacer::Phase::kGap;) {
      if (pacer.phase() == BurstPacer::Phase::kGap) {
        work_ns += 1e6;
        system_ns += 1e6 * system_share;
        survey_progress = 0;
        pacer.tick(now += slowness * 1ms);
        continue;
      }
      const uint64_t accesses = std::min<uint64_t>(pacer.remaining(), 1000);
      (pacer.phase() == BurstPacer::Phase::kCounting    ? counted
       : pacer.phase() == BurstPacer::Phase::kSurveying ? surveying
                                                        : warming) += accesses;
      survey_progress += static_cast<double>(accesses) * survey_per_access;
      work_ns += static_cast<double>(accesses) * ns_per_access;
      fills += static_cast<double>(accesses) * fills_per_access;
      pacer.advance(accesses, now += slowness * accesses * analysis);
      for (int i = 0; pacer.phase() == BurstPacer::Phase::kGap && i < overshoot_ms; ++i)
        pacer.advance(0, now += 1ms);
    }
  }

  double ns_per_access = 0.25;
  double fills_per_access = 0;
  std::chrono::nanoseconds analysis = 10ns;  // of an access
  int slowness = 1;                          // of a busy machine
  int overshoot_ms = 0;
  double survey_per_access = 0;
  double survey_need = 0;
  double system_share = 0;

  double work_ns = 0;
  double read_ns = 0;
  double system_ns = 0;  // since it was last read
  double fills = 0;
  uint64_t warming = 0;
  uint64_t counted = 0;
  uint64_t surveying = 0;
  double survey_progress = 0;
  uint64_t faults_met = 0;
  BurstPacer::Clock::time_point now;
  WatchPlan plan;
  BurstPacer pacer{plan,
                   {[this] { return ns_per_access; }, [] { return 0.5; }, [this] { return fills; },
                    [this] { return faults_met; }, [this] { return survey_progress; },
                    [this] { return survey_need; },
                    [this](double) { return work_ns - std::exchange(read_ns, work_ns); },
                    [this] { return std::exchange(system_ns, 0); }}};
};

double ratio_of(uint64_t a, uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

TEST(BurstPacer, CountsEachPhaseByItsShareOfTheAccesses) {
  PacedRun run;
  run.analysis = 60ns;
  run.fills_per_access = 1e-4;
  run.work(4e10);
  const uint64_t fast = std::exchange(run.counted, 0);
  run.ns_per_access = 50;
  run.work(4e10);
  EXPECT_NEAR(ratio_of(fast, run.counted), 200, 30);
  EXPECT_NEAR(run.pacer.counted_share(run.now), 1.0 / 800, 0.0001);
  EXPECT_GT(run.pacer.bursts(), 100U);
}

TEST(BurstPacer, GivesAPhaseNoWeightForItsSystemCalls) {
  PacedRun run;
  run.work(4e10);
  const uint64_t computing = std::exchange(run.counted, 0);
  run.system_share = 0.9;
  run.work(4e10);
  EXPECT_NEAR(ratio_of(computing, run.counted), 10, 1);
  EXPECT_NEAR(run.pacer.counted_share(run.now), 1.0 / 800, 0.0001);
}

TEST(BurstPacer, TakesTheSameSampleOnABusyMachine) {
  PacedRun idle;
  PacedRun busy;
  busy.slowness = 6;
  idle.work(1e10);
  busy.work(1e10);
  EXPECT_NEAR(ratio_of(busy.pacer.bursts(), idle.pacer.bursts()), 1, 0.2);
  EXPECT_NEAR(ratio_of(busy.warming, idle.warming), 1, 0.2);
}

TEST(BurstPacer, BeginsNoBurstWhileTheProgramIsHeldUp) {
  PacedRun run;
  run.pacer.tick(run.now += 1h);
  EXPECT_EQ(run.pacer.phase(), BurstPacer::Phase::kGap);
}

TEST(BurstPacer, GoesOnAfterAGapInWhichAccessesNeverStopped) {
  PacedRun run;
  while (run.pacer.phase() == BurstPacer::Phase::kGap) {
    run.work_ns += 1e6;
    run.pacer.advance(0, run.now += 1ms);
    run.pacer.tick(run.now += 1us);
  }
  run.work(2e9);
  EXPECT_GT(run.pacer.bursts(), 20U);
}

TEST(BurstPacer, CutsASlowWarmUpShortOnlyOnceTheCachesAreFull) {
  PacedRun missing;
  PacedRun hitting;
  missing.fills_per_access = 1e-4;
  for (PacedRun* const run : {&missing, &hitting}) {
    run->analysis = 100ns;
    run->work(2e10);
  }
  EXPECT_LT(ratio_of(missing.warming, missing.pacer.bursts()), 500'000);
  EXPECT_GT(ratio_of(hitting.warming, hitting.pacer.bursts()), 1'500'000);
}

TEST(BurstPacer, BoundsTheSlowdownIfTheEngineRunsAhead) {
  PacedRun run;
  run.overshoot_ms = 60;
  run.work(2e10);
  EXPECT_LT(std::chrono::duration<double>(run.now.time_since_epoch()).count(), 1.5 * 20);
}

TEST(BurstPacer, MeasuresCodeThatMakesNoAccessByItsInstructions) {
  PacedRun run;
  run.work_ns = 1e8;
  run.pacer.tick(run.now += 100ms);
  const auto thousands_in = [&](BurstPacer::Phase phase) {
    int count = 0;
    for (; run.pacer.phase() == phase && count < 10'000; ++count)
      run.pacer.advance(0, run.now += 1us, 1000);
    return count;
  };
  EXPECT_NEAR(thousands_in(BurstPacer::Phase::kWarming), 1600, 1);
  EXPECT_NEAR(thousands_in(BurstPacer::Phase::kCounting), 250, 1);
  EXPECT_NEAR(run.pacer.counted_share(run.now), 1.0 / 800, 0.0001);
  EXPECT_EQ(run.pacer.bursts(), 1U);
}

TEST(BurstPacer, SurveysOnlyWhereItIsQuickAndNeededAndWithinItsAllowance) {
  const auto run_with = [](double accesses_of_survey, double doubt) {
    auto run = std::make_unique<PacedRun>();
    run->survey_per_access = 1 / accesses_of_survey;
    run->survey_need = doubt;
    run->work(2e10);
    return run;
  };
  const auto sure = run_with(3e7, 0);
  EXPECT_EQ(sure->surveying, 0U);
  EXPECT_EQ(run_with(1e8, 1)->surveying, 0U);

  const auto unsure = run_with(3e7, 0.5);
  EXPECT_GT(unsure->surveying, 3e7);
  EXPECT_LT(unsure->surveying * unsure->analysis, 20s / 8);
  EXPECT_NEAR(ratio_of(unsure->counted, sure->counted), 1, 0.02);
  EXPECT_NEAR(ratio_of(unsure->pacer.bursts(), sure->pacer.bursts()), 1, 0.1);
}

void begin_survey(PacedRun& run) {
  using enum BurstPacer::Phase;
  run.survey_need = 1;
  run.work_ns = 1e8;
  run.pacer.tick(run.now += 100ms);
  run.survey_progress = 0.1;
  for (const auto phase : {kWarming, kCounting}) {
    EXPECT_EQ(run.pacer.phase(), phase);
    run.pacer.advance(run.pacer.remaining(), run.now += 1ms);
  }
  EXPECT_EQ(run.pacer.phase(), kSurveying);
}

TEST(BurstPacer, EndsASurveyWhoseStreamHasStopped) {
  PacedRun run;
  begin_survey(run);
  run.pacer.advance(run.pacer.remaining(), run.now += 1ms);
  EXPECT_EQ(run.pacer.phase(), BurstPacer::Phase::kGap);
}

TEST(BurstPacer, EndsASurveyInAProgramThatHasGoneIdle) {
  PacedRun run;
  begin_survey(run);
  run.pacer.tick(run.now += 100ms);
  EXPECT_EQ(run.pacer.phase(), BurstPacer::Phase::kSurveying);
  run.pacer.tick(run.now += 200ms);
  EXPECT_EQ(run.pacer.phase(), BurstPacer::Phase::kGap);
}

TEST(BurstPacer, SearchesUntilTheFaultsAreMetOrItGivesUp) {
  using enum BurstPacer::Phase;
  PacedRun run;
  run.pacer.want_faults(2, run.now);
  run.pacer.want_faults(1, run.now);
  run.faults_met = 2;
  run.pacer.advance(1000, run.now);
  EXPECT_EQ(run.pacer.phase(), kSearching);
  run.faults_met = 3;
  run.pacer.advance(1000, run.now);
  EXPECT_EQ(run.pacer.phase(), kGap);

  run.pacer.want_faults(1, run.now);
  run.pacer.advance(run.pacer.remaining(), run.now);
  EXPECT_EQ(run.pacer.phase(), kGap);
  EXPECT_EQ(run.pacer.bursts(), 0U);
}

TEST(BurstPacer, EndsASearchInAnIdleProgramAtLittleCost) {
  PacedRun run;
  for (int search = 0; search < 10; ++search) {
    run.pacer.want_faults(1, run.now);
    run.pacer.tick(run.now += 10s);
    EXPECT_EQ(run.pacer.phase(), BurstPacer::Phase::kGap);
  }
  EXPECT_TRUE(std::isfinite(run.pacer.fault_step()));
}

TEST(BurstPacer, LimitsTheTimeOfSearchesAndLetsThemShortenNoGap) {
  PacedRun run;
  int searches = 0;
  for (; std::isfinite(run.pacer.fault_step()) && searches < 1000; ++searches) {
    run.pacer.want_faults(1, run.now);
    run.work_ns += 3e7;
    run.pacer.advance(1000, run.now += 30ms);
    run.pacer.tick(run.now);
    ASSERT_EQ(run.pacer.phase(), BurstPacer::Phase::kGap);
  }
  EXPECT_LT(searches, 10);
  run.work(1e10);
  EXPECT_TRUE(std::isfinite(run.pacer.fault_step()));
}

}  // namespace
}  // namespace footfall::test
