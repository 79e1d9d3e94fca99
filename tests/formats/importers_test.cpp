// What must hold for every format of another tool.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/output.h"
#include "formats/registry/importers.h"
#include "session/convert.h"
#include "support/foreign_traces.h"

namespace footfall::test {
namespace {

class Importer : public testing::TestWithParam<size_t> {
 protected:
  static ForeignTrace trace_of(size_t accesses) { return foreign_traces(1, accesses)[GetParam()]; }

  static std::string converted(const ForeignTrace& trace, std::string_view format) {
    const TemporaryFolder folder;
    OutputFile file(folder.path() + "/out");
    AnalysisOptions options;
    options.input.jobs = 2;
    TraceSources sources(Input::from_memory("t", trace.bytes), options.input, {});
    std::ranges::find(exporters(), format, &Exporter::name)->write({sources, options}, file);
    file.commit();
    return folder.read("out");
  }
};

TEST_P(Importer, IsRecognisedByContentAndKeepsAllThatItHolds) {
  for (const size_t accesses : {12, 20'000}) {
    const ForeignTrace trace = trace_of(accesses);
    for (const std::string_view format : {trace.format, {}}) {
      const ReadBack back = read_back(trace.bytes, format);
      EXPECT_EQ(back.error, "");
      EXPECT_EQ(back.loss_kinds(), std::vector<std::string>{});
      EXPECT_EQ(back.accesses, trace.accesses);
      EXPECT_EQ(back.instructions, trace.instructions);
    }
  }
}

// A line of text may be cut where it still is a line, which nothing shows; so its access is left
// out.
TEST_P(Importer, CutAtAnyByteGivesWhatCameBeforeAndSaysSo) {
  const ForeignTrace trace = trace_of(8);
  for (size_t size = 0; size < trace.bytes.size(); ++size) {
    SCOPED_TRACE(size);
    ReadBack back = read_back(std::string_view(trace.bytes).substr(0, size), trace.format);
    const size_t whole =
        std::ranges::count_if(trace.whole_sizes, [&](size_t end) { return end <= size; });
    if (!back.error.empty()) {
      EXPECT_TRUE(back.error.starts_with("t")) << back.error;
      EXPECT_EQ(whole, 0U) << back.error;
      continue;
    }
    const bool is_whole = std::ranges::count(trace.whole_sizes, size) > 0;
    const bool is_text = importer_named(trace.format).open == nullptr;
    if (is_text) {
      if (!is_whole && back.accesses.size() == whole + 1) back.accesses.pop_back();
    } else {
      EXPECT_EQ(std::ranges::count(back.loss_kinds(), "cut-file"), is_whole ? 0 : 1);
    }
    ASSERT_GE(back.accesses.size(), whole);
    ASSERT_LE(back.accesses.size(), trace.accesses.size());
    EXPECT_EQ(back.accesses,
              std::vector(trace.accesses.begin(), trace.accesses.begin() + back.accesses.size()));
  }
}

TEST_P(Importer, CutWhereAWritersBufferEndsIsNoticed) {
  const ForeignTrace trace = trace_of(4000);
  for (size_t size = 4096; size < 30'000; size += 4096) {
    if (trace.bytes[size - 1] == '\n' || std::ranges::count(trace.whole_sizes, size) > 0) continue;
    const ReadBack back = read_back(std::string_view(trace.bytes).substr(0, size));
    const auto tells = [](const std::string& text) { return text.find("has no end") != text.npos; };
    EXPECT_TRUE(!back.losses.empty() || std::ranges::any_of(back.warnings, tells)) << size;
  }
}

TEST_P(Importer, GoesOnAfterDamageAndSaysSo) {
  ForeignTrace trace = trace_of(400);
  const size_t middle = trace.bytes.size() / 2;
  trace.bytes.replace(middle, 100, 100, '\xee');
  const ReadBack back = read_back(trace.bytes);
  ASSERT_EQ(back.error, "");
  EXPECT_FALSE(back.losses.empty());
  ASSERT_GT(back.accesses.size(), 385U);
  EXPECT_TRUE(
      std::equal(trace.accesses.begin(), trace.accesses.begin() + 190, back.accesses.begin()));
  EXPECT_TRUE(
      std::equal(trace.accesses.end() - 190, trace.accesses.end(), back.accesses.end() - 190));
}

TEST_P(Importer, LosesNothingOnItsWayThroughARecording) {
  const ForeignTrace trace = trace_of(3000);
  const ReadBack back = read_back(converted(trace, "ffr"));
  EXPECT_EQ(back.accesses, trace.accesses);
  EXPECT_EQ(back.instructions, trace.instructions);
  EXPECT_TRUE(back.losses.empty());
}

TEST_P(Importer, ConvertsToEachFormatOfAccesses) {
  const ForeignTrace trace = trace_of(1500);
  for (const std::string_view format : {"csv", "memtrace", "din"}) {
    const ReadBack back = read_back(converted(trace, format));
    ASSERT_EQ(back.accesses.size(), trace.accesses.size()) << back.error;
    EXPECT_TRUE(back.losses.empty());
    for (size_t i = 0; i < back.accesses.size(); ++i) {
      FullAccess expected = trace.accesses[i];
      expected.pid = 0;
      if (trace.format != "memtrace") expected.missed = back.accesses[i].missed;
      if (format != "csv") expected.size = 1, expected.instruction = 0;
      if (format == "din") expected = {expected.address, expected.write};
      ASSERT_EQ(back.accesses[i], expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, Importer, testing::Range<size_t>(0, foreign_traces(1, 1).size()),
                         [](const auto& test) { return foreign_traces(1, 1)[test.param].name; });

}  // namespace
}  // namespace footfall::test
