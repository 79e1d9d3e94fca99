// What is special to each of the other tools' formats.
#include <gtest/gtest.h>

#include "support/foreign_traces.h"

namespace footfall::test {
namespace {

using Accesses = std::vector<FullAccess>;
using Kinds = std::vector<std::string>;

TEST(Lackey, ModifyIsAReadAndAWriteOfItsInstruction) {
  const ReadBack back = read_back(
      "==41== Command: ./app 1\nI  0401ab70,3\n M 1ffefffd48,8\nI  0401ab73,5\n L 04032e40,16\n");
  EXPECT_EQ(back.accesses, (Accesses{{0x1ffefffd48, false, 8, 0, 0, 0x401ab70, false, 41},
                                     {0x1ffefffd48, true, 8, 0, 0, 0x401ab70, false, 41},
                                     {0x4032e40, false, 16, 0, 0, 0x401ab73, false, 41}}));
  EXPECT_EQ(back.instructions, 2U);
}

TEST(Lackey, CourseCopiesHaveNoBannersOrInstructions) {
  EXPECT_EQ(read_back(" L 10,1\n S 18,4\n").accesses, (Accesses{{0x10}, {0x18, true, 4}}));
}

TEST(Lackey, SaysWhenProcessesShareALog) {
  EXPECT_EQ(read_back("==1== a\n L 10,1\n==2== b\n L 20,1\n").loss_kinds(),
            Kinds{"merged-processes"});
}

TEST(Din, NamesWhatItCannotSimulate) {
  const ReadBack back = read_back("0 7ffa trailing words\n4 0\n3 7ffb\n1 0x7ffc\n");
  EXPECT_EQ(back.accesses, (Accesses{{0x7ffa}, {0x7ffb}, {0x7ffc, true}}));
  EXPECT_EQ(back.loss_kinds(), (Kinds{"ignored-flush", "guessed-operation"}));
}

TEST(Din, ExtendedSizesAreHexAndMIsARead) {
  EXPECT_EQ(read_back("i 400 4\nr 7ffa 10\nm 7ffb 4\n").accesses,
            (Accesses{{0x7ffa, false, 16, 0, 0, 0x400}, {0x7ffb, false, 4, 0, 0, 0x400}}));
}

TEST(Din, SaysWhenOnlyALateSizeLooksDecimal) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "r 7ffa 8\n";
  EXPECT_EQ(read_back(text + "w 7ffa 16\n").loss_kinds(), Kinds{"guessed-radix"});
}

TEST(Pinatrace, TakesDecimalAddressesWithNoInstruction) {
  EXPECT_EQ(read_back("W 3212859348\nR 3212859352\n").accesses,
            (Accesses{{3212859348, true}, {3212859352}}));
}

TEST(Ramulator, FilteredTracesHaveWritebacksAndAWarning) {
  const ReadBack back = read_back("3 20734016\n1 20846400\n8 20841280 20841344\n");
  EXPECT_EQ(back.accesses, (Accesses{{20734016}, {20846400}, {20841280}, {20841344, true}}));
  EXPECT_EQ(back.instructions, 15U);
  EXPECT_EQ(back.loss_kinds(), Kinds{"cache-filtered"});
}

TEST(Ramulator, AMissingLetterReads) {
  EXPECT_EQ(read_back("0x12345680 W\n0x4cbd56c0\n").accesses,
            (Accesses{{0x12345680, true}, {0x4cbd56c0}}));
}

TEST(Dramsim, KnowsItsWordsForAWrite) {
  const ReadBack back =
      read_back("0x2000D5C0 P_MEM_WR 30\n0x1FF96FC0 BOFF 160\n0x2000D600 P_NEW 165\n");
  EXPECT_EQ(back.accesses, (Accesses{{0x2000d5c0, true, 1, 0, 30},
                                     {0x1ff96fc0, true, 1, 0, 160},
                                     {0x2000d600, false, 1, 0, 165}}));
  EXPECT_EQ(back.loss_kinds(), Kinds{"guessed-operation"});
}

TEST(TextFormats, AChoiceThatContentCannotMakeIsRefused) {
  const std::string either = "0 1000\n1 2000\n";
  for (const char* option : {"--input-format din", "--input-format ramulator"})
    EXPECT_NE(read_back(either).error.find(option), std::string::npos) << read_back(either).error;
  EXPECT_EQ(read_back(either, "din").accesses, (Accesses{{0x1000}, {0x2000, true}}));
  EXPECT_EQ(read_back(either, "ramulator").accesses, (Accesses{{1000}, {2000}}));
}

TEST(TextFormats, LookalikesAreToldApart) {
  const std::vector<std::pair<std::string, Accesses>> cases = {
      {"0,0x10,W,8,1\n1,0x20,R,8,1\n", {{0x10, true, 8}, {0x20, false, 8, 0, 1}}},
      {"thread_id,address,is_write\n0,0x10,1\n1,0x20,false\n", {{0x10, true}, {0x20, false, 1, 1}}},
      {"0x7c0 W 1\n0x800 R 5\n0x840 R 9\n",
       {{0x7c0, true, 1, 0, 1}, {0x800, false, 1, 0, 5}, {0x840, false, 1, 0, 9}}},
      {"W 3212859348 16\nR 3212859352 4\n", {{3212859348, true, 16}, {3212859352, false, 4}}},
      {"0x401000 R 0x7ffc10\n0x401008 W (nil)\n",
       {{0x7ffc10, false, 1, 0, 0, 0x401000}, {0, true, 1, 0, 0, 0x401008}}},
      {"ST 0x1270\nLD 4096\n", {{0x1270, true}, {4096}}},
      {"1 0x401000: R 0x7ffc10\n", {{0x7ffc10, false, 1, 1, 0, 0x401000}}}};
  for (const auto& [text, expected] : cases) {
    const ReadBack back = read_back(text);
    EXPECT_EQ(back.accesses, expected) << text << back.error;
    EXPECT_EQ(back.loss_kinds(), Kinds{}) << text;
  }
  std::string log;
  for (int i = 0; i < 500; ++i) log += std::to_string(i) + "\n";
  EXPECT_EQ(read_back(log + "==0== Lackey, an example Valgrind tool\n L 10,1\n").accesses,
            Accesses{{0x10}});
}

TEST(TextFormats, NoColumnIsMissedInSilence) {
  EXPECT_NE(read_back("tid,address,dir\n0,0x10,1\n").error.find("no column for read or write"),
            std::string::npos);
  EXPECT_NE(read_back("window_number,read_count\n0,10\n").error.find("is a time series"),
            std::string::npos);
  EXPECT_EQ(read_back("addr,op,octets\n0x10,R,8\n").warnings,
            Kinds{"t: these columns are ignored: 'octets'"});
  EXPECT_EQ(read_back("R 0x1230\nW 0x1270\nR 4096\n").loss_kinds(), Kinds{"guessed-radix"});
}

TEST(TextFormats, ARoundedAddressIsNamedWithItsLine) {
  const ReadBack back = read_back("80,20734016\n1,1.4E+14\n3,20841280\n");
  EXPECT_EQ(back.accesses.size(), 2U);
  EXPECT_TRUE(back.losses.at(0).detail.starts_with("t:2: the number '1.4E+14' has been rounded"));
}

TEST(ChampSim, WarnsOfAddressesCutTo32Bits) {
  const std::array<uint64_t, 8> record = {0x7f0000001000, 0, 0x5000, 0, 0x6000, 0, 0, 0x7000};
  const ReadBack back = read_back({reinterpret_cast<const char*>(record.data()), sizeof record});
  const auto at = [&](uint64_t address, bool write) {
    return FullAccess{address, write, 1, 0, 0, record[0]};
  };
  EXPECT_EQ(back.accesses, (Accesses{at(0x6000, false), at(0x7000, false), at(0x5000, true)}));
  EXPECT_EQ(back.loss_kinds(), Kinds{"cut-addresses"});
}

std::vector<uint64_t> addresses_of(const ReadBack& back) {
  std::vector<uint64_t> addresses;
  for (const FullAccess& access : back.accesses) addresses.push_back(access.address);
  return addresses;
}

TEST(Drmemtrace, MergesAFolderOfThreadsByTime) {
  const TemporaryFolder folder;
  const std::string first = folder.write(
      "drmemtrace.app.11.trace",
      DrEntries().start(11, 10).time(5).read(2).read(3).time(20).read(5).end(11).bytes);
  const std::string second =
      folder.write("drmemtrace.app.12.trace",
                   DrEntries().start(12, 10).time(1).read(1).time(9).read(4).end(12).bytes);
  const std::string companion = folder.write("cpu_schedule.bin.zip", "other data");
  for (const Kinds& inputs : {Kinds{folder.path()}, Kinds{companion, second, first}}) {
    const ReadBack back = read_back_files(inputs);
    EXPECT_EQ(addresses_of(back), (std::vector<uint64_t>{1, 2, 3, 4, 5}));
    EXPECT_EQ(back.accesses.at(3), (FullAccess{4, false, 8, 12, 9, 0, false, 10}));
    EXPECT_TRUE(back.losses.empty());
  }
  folder.write("drmemtrace.app.13.trace", "damaged");
  EXPECT_EQ(read_back_files({folder.path()}).loss_kinds(), Kinds{"skipped-file"});
}

TEST(Drmemtrace, OldFilesInterleaveThreadsAndBundleInstructions) {
  DrEntries file;
  file.add(25, 0, 1).add(22, 4, 11).add(24, 4, 10).instruction(0x100, 2).add(17, 2, 0x0503).read(1);
  file.add(22, 4, 12)
      .add(24, 4, 10)
      .instruction(0x200)
      .read(2)
      .add(22, 4, 11)
      .instruction(0x300)
      .read(3)
      .end(11);
  const ReadBack back = read_back(file.bytes);
  EXPECT_EQ(back.accesses, (Accesses{{1, false, 8, 11, 0, 0x105, false, 10},
                                     {2, false, 8, 12, 0, 0x200, false, 10},
                                     {3, false, 8, 11, 0, 0x300, false, 10}}));
  EXPECT_EQ(back.instructions, 5U);
}

TEST(Drmemtrace, PrefetchesEncodingsAndRepeatsAreNotCounted) {
  DrEntries file;
  file.start(1, 1).add(47, 8, 0xabcdef).instruction(0x100).add(2, 1, 0x99).read(1);
  const ReadBack back = read_back(file.add(29, 4, 0x100).read(2).add(18, 64, 0x98).end(1).bytes);
  EXPECT_EQ(addresses_of(back), (std::vector<uint64_t>{1, 2}));
  EXPECT_EQ(back.instructions, 1U);
}

TEST(Drmemtrace, WarnsOfFilteredAndSampledTraces) {
  for (const uint64_t bit : {0x1, 0x80, 0x100}) {
    EXPECT_EQ(read_back(DrEntries().start(1, 1, bit).read(1).end(1).bytes).loss_kinds(),
              Kinds{"cache-filtered"});
  }
  const std::string windows =
      DrEntries().start(1, 1).add(28, 14, 0).read(1).add(28, 14, 1).read(2).end(1).bytes;
  EXPECT_EQ(read_back(windows).loss_kinds(), Kinds{"sampled-trace"});
}

TEST(Drmemtrace, RawOutputGetsAdvice) {
  const TemporaryFolder folder;
  folder.write("drmemtrace.app.11.1234.raw.lz4", "raw");
  EXPECT_NE(read_back_files({folder.path()}).error.find("drrun -t drmemtrace -indir"),
            std::string::npos);
}

}  // namespace
}  // namespace footfall::test
