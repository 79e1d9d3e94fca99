#include "runtime/windows/accumulator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <utility>

#include "support/dice.h"

namespace footfall::runtime {
namespace {

// A made-up Windows machine. It tells a accumulator what tracing would, and keeps the truth in the
// plain way: each thread counts its own work.
class TracedMachine {
 public:
  struct Truth {
    CounterAccumulator::Totals first;
    CounterAccumulator::Totals last;
    bool has_ended = false;
    bool has_lost_events = false;
  };

  explicit TracedMachine(uint64_t seed) : dice_(seed) {
    for (uint32_t i = 0; i < cpus_.size(); ++i)
      cpus_[i] = {i, {dice_.any() >> 16, dice_.any() >> 16}};
  }

  void step(bool may_lose) {
    if (may_lose && lost_steps_ == 0 && dice_.one_in(300)) lost_steps_ = 1 + dice_.below(20);
    CounterAccumulator& heard = lost_steps_ > 0 ? nowhere_ : accumulator;
    const uint32_t number = dice_.below(cpus_.size());
    Cpu& cpu = cpus_[number];
    Thread& thread = threads_[cpu.thread];
    thread.totals.time = time_ += 1 + dice_.below(100);
    for (size_t i = 0; i < cpu.counters.size(); ++i) {
      const uint32_t events = dice_.below(1000);
      cpu.counters[i] += events;
      thread.totals.counts[i] += events;
    }
    const CounterAccumulator::Stamp stamp{number, time_, cpu.counters};
    dice_.one_in(4) ? preempt(heard, stamp) : go_on(heard, stamp);
    if (lost_steps_ == 0) return;
    for (auto& [span, truth] : truths) truth.has_lost_events |= !truth.has_ended;
    if (--lost_steps_ == 0) accumulator.lose_events();
  }

  CounterAccumulator accumulator{2, 1 << 12};
  std::map<uint64_t, Truth> truths;

 private:
  enum class Stage { kUser, kEntered, kMarked };

  struct Cpu {
    uint32_t thread;
    std::array<uint64_t, 2> counters;
  };

  struct Thread {
    CounterAccumulator::Totals totals;
    CounterAccumulator::Totals at_entry;
    Stage stage = Stage::kUser;
    uint64_t starting = 0;
    std::vector<uint64_t> open;
  };

  void preempt(CounterAccumulator& heard, const CounterAccumulator::Stamp& stamp) {
    const uint32_t next = dice_.below(threads_.size());
    if (std::ranges::count(cpus_, next, &Cpu::thread) > 0) return;
    const uint32_t old = std::exchange(cpus_[stamp.cpu].thread, next);
    ++threads_[old].totals.switches;
    heard.context_switch(stamp, old, next);
  }

  void go_on(CounterAccumulator& heard, const CounterAccumulator::Stamp& stamp) {
    const uint32_t id = cpus_[stamp.cpu].thread;
    Thread& thread = threads_[id];
    if (thread.stage == Stage::kUser) {
      heard.call_entry(stamp);
      thread.at_entry = thread.totals;
      thread.stage = Stage::kEntered;
    } else if (thread.stage == Stage::kMarked) {
      heard.call_exit(stamp);
      if (thread.starting != 0) truths[std::exchange(thread.starting, 0)].first = thread.totals;
      thread.stage = Stage::kUser;
    } else {
      thread.stage = Stage::kMarked;
      if (dice_.one_in(2)) return;  // some other system call
      if (thread.open.size() <= dice_.below(4)) {
        truths[thread.starting = thread.open.emplace_back(truths.size() + 1)];
        return heard.begin(stamp.cpu, id, thread.starting);
      }
      const uint64_t span = thread.open[dice_.below(thread.open.size())];
      std::erase(thread.open, span);
      truths[span].last = thread.at_entry;
      truths[span].has_ended = lost_steps_ == 0;
      heard.end(stamp.cpu, id, span);
    }
  }

  test::Dice dice_;
  CounterAccumulator nowhere_{2, 1};
  uint64_t time_ = 0;
  uint32_t lost_steps_ = 0;
  std::array<Cpu, 3> cpus_{};
  std::array<Thread, 6> threads_;
};

TEST(CounterAccumulator, GivesEachSpanItsOwnThreadsCountsOrSaysThatEventsWereLost) {
  size_t whole = 0;
  size_t voided = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    TracedMachine machine(seed);
    for (int i = 0; i < 5000; ++i) machine.step(seed % 2 == 1);
    for (const auto& [span, truth] : machine.truths) {
      const std::optional<CounterAccumulator::Outcome> found = machine.accumulator.outcome(span);
      const auto [is_whole, totals] = found.value_or(CounterAccumulator::Outcome{});
      ASSERT_EQ(found.has_value(), truth.has_ended) << seed << ", " << span;
      ASSERT_EQ(is_whole, truth.has_ended && !truth.has_lost_events) << seed << ", " << span;
      ++(is_whole ? whole : voided);
      if (!is_whole) continue;
      EXPECT_EQ(totals.time, truth.last.time - truth.first.time);
      EXPECT_EQ(totals.switches, truth.last.switches - truth.first.switches);
      for (const size_t i : {0, 1})
        EXPECT_EQ(totals.counts[i], truth.last.counts[i] - truth.first.counts[i]);
    }
  }
  EXPECT_GT(whole, 4000U);
  EXPECT_GT(voided, 500U);
}

TEST(CounterAccumulator, VoidsASpanAtAMissingSnapshotOrSwitchOrACounterThatFell) {
  const auto is_whole_after = [](auto disturb) {
    CounterAccumulator accumulator(1, 4);
    const uint64_t counts[] = {10, 20, 30};
    accumulator.call_entry({0, 1, {&counts[0], 1}});
    accumulator.begin(0, 7, 1);
    accumulator.call_exit({0, 2, {&counts[1], 1}});
    disturb(accumulator, counts);
    accumulator.call_entry({0, 4, {&counts[2], 1}});
    accumulator.end(0, 7, 1);
    return accumulator.outcome(1).value_or(CounterAccumulator::Outcome{}).is_whole;
  };
  using Counts = const uint64_t*;
  EXPECT_TRUE(is_whole_after([](CounterAccumulator&, Counts) {}));
  EXPECT_FALSE(is_whole_after([](CounterAccumulator& accumulator, Counts) {
    accumulator.call_entry({0, 3, {}});
  }));
  EXPECT_FALSE(is_whole_after([](CounterAccumulator& accumulator, Counts all) {
    accumulator.call_entry({0, 3, {all, 1}});
  }));
  EXPECT_FALSE(is_whole_after([](CounterAccumulator& accumulator, Counts all) {
    accumulator.context_switch({0, 3, {all + 1, 1}}, 8, 7);
  }));
}

}  // namespace
}  // namespace footfall::runtime
