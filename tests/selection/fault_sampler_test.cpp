#include "selection/fault_sampler.h"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cmath>

namespace footfall::test {
namespace {

using namespace std::chrono_literals;

// A made-up process under a sampler in which one fault stands for about 100.
struct FaultingProcess {
  static constexpr uint32_t kPid = 7;

  FaultingProcess() { sampler.begin_image(kPid); }

  // Returns how many faults have become due.
  uint64_t run(int milliseconds, uint64_t faults_each, double step = 0) {
    uint64_t due = 0;
    for (int i = 0; i < milliseconds; ++i) {
      usage.faults += faults_each;
      (i % 10 < tenths_in_kernel ? usage.system_time : usage.user_time) += 1ms;
      const uint64_t more = sampler.poll(step, now += 1ms);
      turns += more > 0 ? 1 : 0;
      due += more;
    }
    return due;
  }

  ProcessUsage usage;
  int tenths_in_kernel = 0;
  uint64_t turns = 0;
  FaultSampler::Clock::time_point now;
  FaultSampler sampler{150, [this](uint32_t) { return usage; }};
};

TEST(FaultSampler, LeavesAYoungProcessToItsBursts) {
  FaultingProcess process;
  EXPECT_EQ(process.run(99, 1000), 0U);
  EXPECT_FALSE(process.sampler.take_due(FaultingProcess::kPid));
  process.run(1, 0);
  EXPECT_TRUE(process.sampler.take_due(FaultingProcess::kPid));
}

TEST(FaultSampler, SamplesBriefPhasesWhileTheyLast) {
  FaultingProcess process;
  process.run(200, 0);
  uint64_t due = 0;
  for (int round = 0; round < 1000; ++round) {
    due += process.run(2, 500, 0.05);
    EXPECT_EQ(process.run(20, 0, 0.05), 0U);
  }
  // One in a hundred counts, and up to 5% of those may still be owed.
  EXPECT_NEAR(due, 9750, 251);
  EXPECT_NEAR(process.turns, 110, 20);
  EXPECT_EQ(process.sampler.take_due(FaultingProcess::kPid).value_or(FaultSampler::Due{}).count,
            due);
  EXPECT_TRUE(process.sampler.is_alert(process.now));
  process.run(3000, 0);
  EXPECT_FALSE(process.sampler.is_alert(process.now));
}

TEST(FaultSampler, LeavesSteadyFaultsToTheBursts) {
  FaultingProcess process;
  const auto are_steady = [&] {
    return process.sampler.take_due(FaultingProcess::kPid).value_or(FaultSampler::Due{}).are_steady;
  };
  process.run(1000, 100);
  EXPECT_TRUE(are_steady());
  EXPECT_EQ(process.run(1000, 100), 0U);
  process.run(1000, 0);
  EXPECT_NEAR(process.run(1, 1000), 10, 1);
  EXPECT_FALSE(are_steady());
  process.run(1, 0, HUGE_VAL);
  EXPECT_TRUE(are_steady());
}

TEST(FaultSampler, LeavesOutTheFaultsBeforeARestart) {
  FaultingProcess process;
  process.run(200, 0);
  process.usage.faults += 10'000;
  process.sampler.restart();
  EXPECT_NEAR(process.run(1, 300), 3, 1);
}

TEST(FaultSampler, SamplesAsDenselyWhereSystemCallsTakeTheTime) {
  FaultingProcess computing;
  FaultingProcess calling;
  calling.tenths_in_kernel = 8;
  EXPECT_NEAR(computing.run(10'100, 1), 100, 2);
  EXPECT_NEAR(calling.run(10'100, 1), 100, 2);
}

TEST(ProcessUsage, PredictsOnlyThePageFaultsOfItsSystemTime) {
  EXPECT_DOUBLE_EQ((ProcessUsage{1000, 70ms, 10ms}.unpredicted_ns()), 8.2e6);
}

TEST(ProcessUsage, IsTheKernelsWhateverTheProgramIsCalled) {
  std::array<char, 16> name{};
  ::prctl(PR_GET_NAME, name.data());
  ::prctl(PR_SET_NAME, "a) 1 2\n(b");
  std::array<rusage, 2> around{};
  ::getrusage(RUSAGE_SELF, &around.front());
  const ProcessUsage usage = read_process_usage(::getpid()).value_or(ProcessUsage{.threads = 0});
  ::getrusage(RUSAGE_SELF, &around.back());
  ::prctl(PR_SET_NAME, name.data());
  EXPECT_GE(usage.faults, around[0].ru_minflt + around[0].ru_majflt);
  EXPECT_LE(usage.faults, around[1].ru_minflt + around[1].ru_majflt);
  EXPECT_GE(usage.threads, 1);
  EXPECT_FALSE(read_process_usage(UINT32_MAX));
}

}  // namespace
}  // namespace footfall::test
