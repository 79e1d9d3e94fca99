#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "formats/memsys/config.h"
#include "formats/memsys/messages.h"
#include "formats/memsys/timeseries.h"
#include "support/dice.h"
#include "support/foreign_traces.h"

namespace footfall::test {
namespace {

using memsys::Config;

// The fast decoder takes only some of these, and must leave the others to the general one.
TEST(Memtrace, TakesEveryEncodingOfAnEvent) {
  Dice dice(1);
  std::string file;
  std::string message;
  std::vector<FullAccess> expected;
  for (int i = 0; i < 20'000; ++i) {
    const auto number = [&] { return dice.one_in(9) ? 0 : dice.any() >> dice.below(64); };
    const FullAccess& access = expected.emplace_back(FullAccess{
        number(), dice.one_in(2), 1, static_cast<ThreadId>(number()), number(), 0, dice.one_in(2)});
    const std::array<uint64_t, 5> values = {access.time, access.thread, access.address,
                                            access.write, access.missed};
    std::vector<std::string> fields;
    for (uint32_t k = 0; k < values.size(); ++k) {
      if (values[k] != 0 || dice.one_in(30)) fields.push_back(varint_field(k + 1, values[k]));
    }
    if (dice.one_in(30)) std::ranges::reverse(fields);
    std::string event;
    for (const std::string& field : fields) event += field;
    message += bytes_field(1, event);
    if (!dice.one_in(4)) file += framed_message(std::exchange(message, {}));
  }
  const ReadBack back = read_back(message.empty() ? file : file + framed_message(message));
  EXPECT_EQ(back.accesses, expected);
  EXPECT_TRUE(back.losses.empty());
}

TEST(Memtrace, ALengthOfTenIsNotTakenForATag) {
  const std::string message = bytes_field(1, varint_field(2, 300) + varint_field(3, 1 << 21));
  ASSERT_EQ(message.size(), 0x0aU);
  EXPECT_EQ(read_back(framed_message(message)).accesses,
            (std::vector<FullAccess>{{1 << 21, false, 1, 300}}));
}

TEST(Memtrace, AFieldThatTheSchemaLacksIsALoss) {
  const ReadBack back = read_back(bytes_field(1, varint_field(3, 64) + varint_field(6, 8)));
  EXPECT_EQ(back.accesses.size(), 1U);
  EXPECT_EQ(back.loss_kinds(), std::vector<std::string>{"unknown-field"});
}

struct WindowLog final : WindowSink {
  void accept(const Window& window) override { windows.push_back(window); }
  void finish(const SeriesInfo& final_info) override { info = final_info; }
  std::vector<Window> windows;
  SeriesInfo info;
};

TEST(Timeseries, CutAtAnyByteGivesItsWholeSamples) {
  const SeriesInfo info{"footfall", 41, 1000, "app", 2000, 64, 300};
  const std::vector<Window> windows = {
      {0, 41, 5, 3, 8, 4, 4.25, 1001, {1, 0, 4}, {0, 0, 0, 0, 0, 0, 0, 3}},
      {1, 41, 1, 0, 1, 1, 1.0, 1002, {1}, {}}};
  const TemporaryFolder folder;
  OutputFile out(folder.path() + "/series.pb");
  memsys::TimeseriesWriter writer(out);
  writer.begin({"footfall", 41, 1000, "app", 2000, 64, 0});
  std::vector<size_t> ends = {out.size()};
  for (const Window& window : windows) {
    writer.accept(window);
    ends.push_back(out.size());
  }
  writer.finish(info);
  out.commit();

  const std::string file = folder.read("series.pb");
  EXPECT_NE(read_back(file).error.find("is a time series, not a memory trace"), std::string::npos);
  for (size_t size = 0; size <= file.size(); ++size) {
    Input input = Input::from_memory("t", std::string_view(file).substr(0, size));
    WindowLog log;
    Losses losses;
    if (size < ends[0]) {
      EXPECT_THROW(memsys::read_timeseries(input, log, losses), Error);
      continue;
    }
    memsys::read_timeseries(input, log, losses);
    const auto whole = std::ranges::upper_bound(ends, size) - ends.begin() - 1;
    EXPECT_EQ(log.windows, std::vector(windows.begin(), windows.begin() + whole));
    EXPECT_EQ(log.info, info);
    EXPECT_EQ(losses.list().empty(), size == ends[whole]);
  }
}

Config config_of(std::string_view text, std::string* warnings = nullptr) {
  Input input = Input::from_memory("c", text);
  return memsys::read_config(input, [&](const std::string& warning) {
    ASSERT_NE(warnings, nullptr) << warning;
    *warnings += warning + "\n";
  });
}

TEST(ProfilerConfig, ReadsTheSameHoweverItIsSaved) {
  Config expected;
  expected.sample_window_refs = 2000;
  expected.enable_trace = false;
  expected.pb_trace_output = "out/my trace";
  for (const std::string_view text :
       {"sample_window_refs=2000\nenable_trace=false\npb_trace_output=out/my trace\n",
        "\xef\xbb\xbf# a comment\r\n\r\nSAMPLE_WINDOW_REFS = 2000 # two\r\n "
        "enable_trace=FALSE\r\npb_trace_output=\"out/my trace\"",
        "\"sample_window_refs=2e3\",,\r\"enable_trace=0\",,\r\"pb_trace_output=out/my trace\",,\r",
        "sample_window_refs\t2000\nenable_trace;off\npb_trace_output: out/my trace\n"}) {
    EXPECT_EQ(config_of(text), expected) << text;
  }
}

TEST(ProfilerConfig, NamesUnknownKeysAndTitles) {
  std::string warnings;
  EXPECT_EQ(config_of("My settings\nwindow=5\nhll_bits=5\nhll_bits=6\n", &warnings).hll_bits, 6U);
  EXPECT_EQ(warnings,
            "c:1: passed over 'My settings', which is not key=value\n"
            "c:2: unknown key 'window', which is ignored\n"
            "c:4: hll_bits was set in line 3 too; this later value is used\n");
}

TEST(ProfilerConfig, RefusesAValueThatWouldGiveWrongNumbers) {
  for (const std::string_view line :
       {"cache_line_size=48", "hll_bits=40", "sample_window_refs=0", "sample_window_refs=2,000",
        "instruction_threshold=1.23457E+11", "enable_trace=maybe", "pb_trace_output="}) {
    try {
      config_of("\n" + std::string(line));
      ADD_FAILURE() << line;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string(error.what())
                      .starts_with("c:2: " + std::string(line.substr(0, line.find('=')))));
    }
  }
}

}  // namespace
}  // namespace footfall::test
