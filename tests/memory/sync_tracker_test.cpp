#include "memory/objects/sync_tracker.h"

#include <gtest/gtest.h>

namespace footfall::test {
namespace {

// Plays threads that call pthread_barrier_wait, one step at a time.
class BarrierCalls : public testing::Test {
 protected:
  using Threads = std::vector<ThreadId>;

  void enter(ThreadId thread) {
    run(thread, block_of(kEntry, "pthread_barrier_wait"), {&call_, 1});
  }

  void count_in(ThreadId thread) {
    Block block = block_of(kEntry + 1, "pthread_barrier_wait");
    block.code = {0xf0, 0x0f, 0xc1, 0x07};  // lock xadd [rdi], eax
    block.lengths = {4};
    block.accesses = {{{0x9000, 0}, catalog_.intern({block.address, {}, 4}, true), 0}};
    run(thread, block, {&call_, 1});
  }

  // Returns the threads that have passed a barrier thereby.
  Threads leave(ThreadId thread) { return run(thread, block_of(kReturn, "work"), {}); }

  Catalog catalog_;
  SyncTracker tracker_{catalog_};

 private:
  static constexpr uint64_t kEntry = 0x1000;
  static constexpr uint64_t kReturn = 0x2000;

  Block block_of(uint64_t address, const char* function) {
    Block block;
    block.address = address;
    block.function = catalog_.intern(Function{function, "program", ""});
    block.code = {0x90};
    block.lengths = {1};
    return block;
  }

  Threads run(ThreadId thread, const Block& block, std::span<const Frame> frames) {
    const uint64_t record = record_header(1, 1);
    tracker_.switch_to(thread);
    return tracker_.follow(block, tracker_.define(block), &record, frames).passed;
  }

  const Frame call_{0x70000000, kReturn};
};

TEST_F(BarrierCalls, AllPassWhenTheFirstLeaves) {
  for (const ThreadId thread : {1, 2}) {
    enter(thread);
    count_in(thread);
  }
  EXPECT_EQ(leave(2), (Threads{1, 2}));
  EXPECT_EQ(leave(1), Threads{});
  EXPECT_EQ(tracker_.barriers(), 1U);
}

TEST_F(BarrierCalls, OneThatIsRecordedLateDoesNotOpenTheNextRound) {
  enter(1);
  enter(2);
  count_in(2);
  EXPECT_EQ(leave(2), Threads{2});
  enter(2);
  count_in(2);

  count_in(1);
  EXPECT_EQ(leave(1), Threads{1});
  EXPECT_EQ(tracker_.barriers(), 1U);
  enter(1);
  count_in(1);
  EXPECT_EQ(leave(1), (Threads{1, 2}));
  EXPECT_EQ(tracker_.barriers(), 2U);
}

}  // namespace
}  // namespace footfall::test
