#include "memory/objects/spin_tracker.h"

#include <gtest/gtest.h>

namespace footfall::test {
namespace {

// A loop of two blocks: one instruction with one access, then a `pause` and a jump.
class PausingLoop {
 public:
  static constexpr uint64_t kRounds = 100;

  PausingLoop(const std::vector<uint8_t>& instruction, bool writes) {
    blocks_[1].address = 0x1000;
    blocks_[1].record_words = 2;
    blocks_[1].retired = 1;
    blocks_[1].lengths = {static_cast<uint8_t>(instruction.size())};
    blocks_[1].code = instruction;
    blocks_[1].accesses = {{{0, 1}, catalog_.intern(Site{0x1000, {}, 4}, writes), 0}};
    blocks_[2].address = 0x1000 + instruction.size();
    blocks_[2].exit = BlockExit::kJump;
    blocks_[2].retired = 2;
    blocks_[2].lengths = {2, 2};
    blocks_[2].code = {0xf3, 0x90, 0xeb, 0xf0};
    EXPECT_FALSE(tracker.define(1, blocks_[1]));
    EXPECT_TRUE(tracker.define(2, blocks_[2]));
  }

  // Gives the tracker each record by itself.
  void load(uint64_t address) { tracker.follow(std::array{record_header(1, 2), address}, true); }
  void pause() { tracker.follow(std::array{record_header(2, 1)}, true); }

  // Gives the tracker all the rounds at once.
  void run(uint64_t stride, bool counted = true) {
    std::vector<uint64_t> records;
    for (uint64_t i = 0; i < kRounds; ++i)
      records.insert(records.end(), {record_header(1, 2), 64 + i * stride, record_header(2, 1)});
    tracker.follow(records, counted);
  }

  SpinCounts finish() { return tracker.finish().loops[Place{}]; }

 private:
  Catalog catalog_;
  std::array<Block, 3> blocks_;

 public:
  SpinTracker tracker{catalog_, [this](BlockId id) -> const Block& { return blocks_[id]; }};
};

const std::vector<uint8_t> kPollingLoad = {0x8b, 0x07};  // mov (%rdi),%eax

TEST(SpinTracker, CountsTheRoundsThatRepeatAnEarlierOne) {
  PausingLoop loop(kPollingLoad, false);
  loop.run(0);
  const SpinCounts counts = loop.finish();
  EXPECT_EQ(counts.reads, PausingLoop::kRounds - 2);
  EXPECT_EQ(counts.instructions, 3 * counts.reads);
}

TEST(SpinTracker, FollowsEachThreadAcrossSwitchesAndCuts) {
  PausingLoop loop(kPollingLoad, false);
  for (uint64_t i = 0; i < 2 * PausingLoop::kRounds; ++i) {
    loop.tracker.switch_to(i % 2);
    loop.load(64 + i % 2 * 64);
    loop.tracker.switch_to(1 - i % 2);
    loop.tracker.switch_to(i % 2);
    loop.pause();
  }
  loop.tracker.end_thread(1);
  EXPECT_EQ(loop.finish().reads, 2 * (PausingLoop::kRounds - 2));
}

TEST(SpinTracker, LeavesOutWhatIsNotCounted) {
  PausingLoop loop(kPollingLoad, false);
  loop.run(0, false);
  EXPECT_EQ(loop.finish().instructions, 0U);
}

TEST(SpinTracker, TellsWorkFromWaiting) {
  const auto spins = [](const std::vector<uint8_t>& instruction, bool writes, uint64_t stride) {
    PausingLoop loop(instruction, writes);
    loop.run(stride);
    return loop.finish().instructions > 0;
  };
  EXPECT_TRUE(spins({0x89, 0x04, 0x24}, true, 0));          // mov %eax,(%rsp)
  EXPECT_FALSE(spins(kPollingLoad, false, 4));              // a walk through an array
  EXPECT_FALSE(spins({0x89, 0x07}, true, 0));               // mov %eax,(%rdi)
  EXPECT_FALSE(spins({0x89, 0x45, 0x00}, true, 0));         // mov %eax,0(%rbp)
  EXPECT_FALSE(spins({0xc6, 0x07, 0x01}, true, 0));         // movb $1,(%rdi)
  EXPECT_FALSE(spins({0x0f, 0xaf, 0x07}, false, 0));        // imul (%rdi),%eax
  EXPECT_FALSE(spins({0xf3, 0x0f, 0x58, 0x07}, false, 0));  // addss (%rdi),%xmm0
}

}  // namespace
}  // namespace footfall::test
