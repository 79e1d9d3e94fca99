#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <numeric>

#include "base/error.h"

namespace footfall {
namespace {

// Says whether each ordered stage had every item in order, after the stages before it.
bool runs_a_line(ThreadPool& pool, int count) {
  std::array<int, ThreadPool::Pipeline::kMaxDepth> items{};
  std::array<std::vector<int>, 2> seen;
  ThreadPool::Pipeline line(
      pool,
      {{[&](size_t slot) { items[slot] *= 2; }, false},
       {[&](size_t slot) { seen[0].push_back(items[slot]++ / 2); }},
       {[&](size_t slot) { seen[1].push_back(items[slot] % 2 == 1 ? items[slot] / 2 : -1); }}});
  std::vector<int> sent;
  for (int i = 0; i < count; ++i) {
    items[line.slot_to_fill()] = sent.emplace_back(i);
    if (i % 97 != 0) {
      line.submit();
      continue;
    }
    line.drain();
    line.process_here();
    if (seen[1] != sent) return false;
  }
  line.drain();
  return seen[0] == sent && seen[1] == sent;
}

TEST(ThreadPool, TakesEveryItemThroughEveryStageInOrder) {
  for (const uint32_t threads : {1U, 2U, 3U, 9U, UINT32_MAX}) {
    ThreadPool pool(threads);
    EXPECT_TRUE(runs_a_line(pool, 3000)) << threads;
  }
}

TEST(ThreadPool, RunsEachTaskOnceWhateverLinesItHas) {
  for (const uint32_t threads : {1, 2, 5, 16}) {
    ThreadPool pool(threads);
    std::vector<int> runs(7);
    pool.for_each(runs.size(),
                  [&](size_t i) { runs[i] += runs_a_line(pool, 100 << i % 4) ? 1 : 9; });
    EXPECT_EQ(runs, std::vector<int>(7, 1));
  }
}

TEST(ThreadPool, HasAsManyTasksAtOnceAsThreads) {
  ThreadPool pool(4);
  std::latch all_there(4);
  std::atomic<int> through = 0;
  pool.for_each(4, [&](size_t) {
    all_there.arrive_and_wait();
    ++through;
  });
  EXPECT_EQ(through, 4);
}

TEST(ThreadPool, BringsAFailureToTheCallerAndStartsNothingMore) {
  for (const uint32_t threads : {1, 4}) {
    ThreadPool pool(threads);
    std::atomic<uint32_t> started = 0;
    const auto fail = [&](size_t) {
      ++started;
      throw Error("full");
    };
    EXPECT_THROW(pool.for_each(100, fail), Error);
    EXPECT_LE(started, threads);
    const auto fill = [&] {
      ThreadPool::Pipeline line(pool, {{fail}});
      for (int i = 0; i < 100; ++i) line.submit();
    };
    EXPECT_THROW(fill(), Error);
  }
}

TEST(ThreadPool, GivesTasksOnlyToOtherThreads) {
  std::atomic<bool> is_done = false;
  const auto work = [&] {
    is_done = true;
    is_done.notify_one();
  };
  ThreadPool alone(1);
  ThreadPool::Task(alone, work).offer();
  EXPECT_FALSE(is_done);
  ThreadPool pair(2);
  ThreadPool::Task task(pair, work);
  task.offer();
  is_done.wait(false);
}

}  // namespace
}  // namespace footfall
