// The analyses behind `trace`, `timeseries` and `reuse`, beside their plain twins.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/digits.h"
#include "compat/hit_or_miss.h"
#include "compat/reuse_listing.h"
#include "compat/summaries.h"
#include "compat/window_cutter.h"
#include "model/block_expander.h"
#include "model/import.h"
#include "selection/instruction_limiter.h"
#include "support/dice.h"
#include "support/made_up_execution.h"
#include "support/read_back.h"
#include "support/tree_reuse.h"

namespace footfall::test {
namespace {

using Trace = std::vector<PlainAccess>;

// A hot set, and a sweep that is often gone back into.
Trace wandering_trace(uint64_t seed, size_t count) {
  Dice dice(seed);
  Trace trace;
  for (uint64_t front = 1 << 20; trace.size() < count; front += 40) {
    const uint64_t address = dice.one_in(4)
                                 ? dice.below(300) * 8
                                 : front - 40 * uint64_t{dice.below(dice.pick({1, 1, 50, 9000}))};
    trace.push_back(
        {dice.one_in(9) ? 2U : 1U, address, dice.pick({1, 4, 8, 32, 200}), dice.one_in(3)});
  }
  return trace;
}

void play(const Trace& trace, Catalog& catalog, AccessConsumer& consumer) {
  Losses losses;
  AccessBuilder builder({catalog, consumer, losses}, {1, {"test"}});
  for (const PlainAccess& access : trace) {
    builder.set_thread(access.thread);
    builder.set_time(builder.accesses() + 1);
    builder.add(access.address, access.size, access.write);
  }
  builder.finish();
}

std::string plain_listing(const Trace& trace, const ReuseOptions& options) {
  const uint64_t cache_line_bytes = options.cache_line_bytes.value_or(1);
  TreeReuse stack;
  std::map<uint64_t, uint64_t> last_use;
  std::map<uint64_t, std::vector<uint32_t>> reuses;
  for (size_t i = 0; i < trace.size(); ++i) {
    const uint64_t last = trace[i].address + (options.cache_line_bytes ? trace[i].size - 1 : 0);
    for (uint64_t line = trace[i].address / cache_line_bytes; line <= last / cache_line_bytes;
         ++line) {
      const uint32_t distance = stack.touch(line);
      if (distance != TreeReuse::kCold && i - last_use[line] <= options.window.value_or(i)) {
        reuses[line * cache_line_bytes].push_back(distance);
      }
      last_use[line] = i;
    }
  }
  std::string text;
  for (const auto& [address, distances] : reuses) {
    text += fmt::format("{:#x}: [{}]\n", address, fmt::join(distances, ", "));
  }
  return text;
}

std::string fast_listing(const Trace& trace, const ReuseOptions& options, size_t most_held) {
  Catalog catalog;
  ReuseListing listing(most_held);
  ReuseFinder finder(catalog, options, listing);
  play(trace, catalog, finder);
  const TemporaryFolder folder;
  OutputFile file(folder.path() + "/listing");
  listing.write(file);
  file.commit();
  return folder.read("listing");
}

TEST(ReuseListing, EqualsThePlainOneInMemoryAndThroughTheDisk) {
  const Trace trace = wandering_trace(1, 20'000);
  for (const ReuseOptions& options :
       std::vector<ReuseOptions>{{}, {64, {}}, {{}, 1}, {16, 2}, {64, 100}}) {
    const std::string expected = plain_listing(trace, options);
    ASSERT_FALSE(expected.empty());
    EXPECT_TRUE(fast_listing(trace, options, 1 << 20) == expected);
    EXPECT_TRUE(fast_listing(trace, options, 100) == expected);
  }
}

TEST(ReuseListing, StaysExactWhenTheWindowForgets) {
  const Trace trace = wandering_trace(2, 90'000);
  const ReuseOptions options{16, 5000};
  EXPECT_TRUE(fast_listing(trace, options, 1 << 20) == plain_listing(trace, options));
}

TEST(WindowCutter, EqualsThePlainWindowsOfEachThread) {
  struct Log final : WindowSink {
    void accept(const Window& window) override { by_thread[window.thread].push_back(window); }
    void finish(const SeriesInfo& final_info) override { info = final_info; }
    std::map<ThreadId, std::vector<Window>> by_thread;
    SeriesInfo info;
  };
  const Trace trace = wandering_trace(3, 20'000);
  for (const uint32_t size : {1, 77, 2000}) {
    Catalog catalog;
    Log log;
    WindowCutter cutter(catalog, {size, 32, 10}, log);
    play(trace, catalog, cutter);
    cutter.finish();
    EXPECT_EQ(log.info, (SeriesInfo{"footfall", 1, 1, "test", size, 32, 2}));
    uint64_t writes = 0;
    for (const auto& [thread, windows] : log.by_thread) {
      std::vector<uint32_t> lines;
      for (const Window& window : windows) {
        EXPECT_EQ(window.number, lines.size());
        EXPECT_NEAR(window.estimated_lines, window.exact_lines, 3 + 0.12 * window.exact_lines);
        EXPECT_EQ(trace.at(window.time - 1).thread, thread);
        lines.push_back(window.exact_lines);
        writes += window.writes;
      }
      EXPECT_EQ(lines, plain_windows(trace, thread, size, 32));
    }
    EXPECT_EQ(writes, std::ranges::count(trace, true, &PlainAccess::write));
  }
}

TEST(MissMarker, MarksTheAccessesThatMissTheFirstCache) {
  struct Log final : FlatConsumer {
    void take(const AccessBatch& batch) override {
      misses.insert(misses.end(), batch.misses.begin(), batch.misses.end());
    }
    std::vector<bool> misses;
  };
  Trace trace = wandering_trace(4, 20'000);
  for (uint32_t i = 0; i < trace.size(); ++i) trace[i].place = i;
  for (const char* caches : {"L1=3K:4,L2=64K:8", "L1=4K:2"}) {
    MemoryConfig config{64, parse_caches(caches), {}};
    Catalog catalog;
    Log log;
    MissMarker marker(
        catalog, [&] { return config; }, false, log);
    play(trace, catalog, marker);
    std::vector<bool> expected(trace.size());
    const PlainMemory plain = plain_memory(trace, config);
    for (const auto& [place, misses] : plain.caches[0].misses_by_place)
      expected[place] = misses > 0;
    EXPECT_TRUE(log.misses == expected);
  }
}

TEST(TraceSummariser, CountsDistinctAddressesExactly) {
  const Trace trace = wandering_trace(5, 50'000);
  std::set<uint64_t> addresses;
  for (const PlainAccess& access : trace) addresses.insert(access.address);
  Catalog catalog;
  TraceSummariser summariser;
  play(trace, catalog, summariser);
  const TraceSummary& summary = summariser.summary();
  EXPECT_EQ(summary.unique_addresses, addresses.size());
  EXPECT_EQ(summary.writes, std::ranges::count(trace, true, &PlainAccess::write));
  EXPECT_EQ(summary.threads, (std::set<ThreadId>{1, 2}));
  EXPECT_EQ(std::pair(summary.times.first, summary.times.last), std::pair(1UL, trace.size()));
}

TEST(InstructionLimiter, StopsEachOfTwoImagesAtExactlyItsThreshold) {
  for (const uint64_t threshold : {1, 2, 3, 500, 501, 502}) {
    Catalog catalog;
    AccessLog log(catalog);
    BlockExpander expander(log);
    InstructionLimiter limiter(threshold, expander);
    const MadeUp whole = play_made_up(1, 2000, catalog, limiter);
    EXPECT_TRUE(limiter.is_reached());
    EXPECT_EQ(log.counted_instructions, 2 * threshold);
    EXPECT_TRUE(
        std::equal(log.accesses[0].begin(), log.accesses[0].end(), whole.accesses[0].begin()));
  }
}

TEST(Digits, PrintAsPrintfDoes) {
  Dice dice(6);
  ClockPrinter clock;
  std::array<char, 64> text{};
  for (uint64_t i = 0, power = 1; i<100'000; ++i, power = power> UINT64_MAX / 10 ? 1 : power * 10) {
    const uint64_t value = i % 3 == 0 ? power - dice.below(2) : dice.any() >> dice.below(64);
    ASSERT_EQ(std::string(text.data(), put_decimal(text.data(), value)), std::to_string(value));
    ASSERT_EQ(std::string(text.data(), clock.put(text.data(), value)), std::to_string(value));
    ASSERT_EQ(std::string(text.data(), put_hex(text.data(), value)), fmt::format("{:x}", value));
  }
}

}  // namespace
}  // namespace footfall::test
