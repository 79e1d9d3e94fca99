#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/background_queue.h"
#include "base/bytes.h"
#include "base/input.h"
#include "base/scratch_file.h"
#include "base/text.h"
#include "base/zeroed_array.h"

namespace footfall {
namespace {

TEST(Numbers, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_count("1_500"), 1500U);
  EXPECT_EQ(parse_count("1.5k"), 1500U);
  EXPECT_EQ(parse_count("2e9"), 2'000'000'000U);
  EXPECT_EQ(parse_count("18446744073709551615"), UINT64_MAX);
  for (const char* text :
       {"", "-1", "1.5", "k", "1,000", "0x10", "18446744073709551616", "1e30", "99999999999T"}) {
    EXPECT_FALSE(parse_count(text)) << text;
  }
  EXPECT_EQ(parse_bytes("48K"), 49152U);
  EXPECT_EQ(parse_bytes("35.75 MiB"), 37486592U);
  EXPECT_EQ(parse_bytes("64B"), 64U);
}

TEST(Numbers, AreWrittenShortAndNeverAsAllOrNothingWhenTheyAreNot) {
  EXPECT_EQ(short_count(999'999), "999,999");
  EXPECT_EQ(short_count(999'999'999), "1.00 G");
  EXPECT_EQ(short_bytes(100 << 10), "100 KiB");
  EXPECT_EQ(short_bytes(1536), "1.5 KiB");
  EXPECT_EQ(percent(1, 1'000'000), "<0.01%");
  EXPECT_EQ(percent(999'999, 1'000'000), ">99.9%");
  EXPECT_EQ(counted(2, "access"), "2 accesses");
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("a\033[2Jb\n\xff\xc2\x9b é"), "a\\x1b[2Jb\\x0a\\xff\\xc2\\x9b é");
  EXPECT_EQ(shell_words({"ls", "", "it's; $x"}), "ls '' 'it'\\''s; $x'");
}

TEST(ByteReader, NeverReadsPastItsData) {
  ByteWriter out;
  out.varint(UINT64_MAX);
  out.text("abc");
  const std::string bytes = out.take();
  ByteReader whole(bytes);
  EXPECT_EQ(whole.varint(), UINT64_MAX);
  EXPECT_EQ(whole.text(), "abc");
  EXPECT_THROW(ByteReader(bytes).varint<uint32_t>(), BadData);
  for (size_t size = 0; size < bytes.size(); ++size) {
    ByteReader cut(std::string_view(bytes).substr(0, size));
    EXPECT_THROW((cut.varint(), cut.text()), BadData) << size;
  }
}

TEST(ZeroedArray, KeepsItsContentAsItGrows) {
  ZeroedArray<uint32_t> array(10);
  array[9] = 7;
  array.grow(5'000'000);
  EXPECT_EQ(array[9], 7U);
  EXPECT_EQ(std::ranges::count(array.span(), 0), 4'999'999);
}

TEST(BackgroundQueue, TakesEveryItemInOrder) {
  std::vector<int> seen;
  std::vector<int> sent;
  BackgroundQueue<int> items(4, [&](int item) { seen.push_back(item); });
  for (int i = 0; i < 5000; ++i) {
    items.current() = sent.emplace_back(i);
    items.submit();
  }
  items.finish();
  EXPECT_EQ(seen, sent);
}

TEST(OpenFile, ReadsAGrowingFileAsFarAsItWentWhenOpened) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/growing";
  std::ofstream(path) << "early";
  Input input = open_file(path);
  std::ofstream(path, std::ios::app) << " and late";
  EXPECT_EQ(input.peek(100), "early");
}

TEST(BackgroundQueue, BringsAFailureToTheProducer) {
  BackgroundQueue<int> items(4, [](int) { throw Error("full"); });
  const auto produce = [&] {
    for (int i = 0; i < 100; ++i) items.submit();
  };
  EXPECT_THROW(produce(), Error);
}

}  // namespace
}  // namespace footfall
