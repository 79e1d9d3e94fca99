#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/thread_pool.h"
#include "formats/ffr/chunks.h"
#include "formats/ffr/reader.h"
#include "formats/ffr/writer.h"
#include "memory/core/report.h"
#include "report/writers.h"
#include "session/report_job.h"
#include "support/dice.h"
#include "support/each_isa.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

using Lines = std::vector<std::string>;

struct Reading {
  std::vector<Lines> images;
  std::vector<Loss> losses;

  bool has_loss(std::string_view kind) const {
    return std::ranges::count(losses, kind, &Loss::kind) > 0;
  }
};

Reading read(Input input, const ffr::ReadOptions& options = {}) {
  Catalog catalog;
  Transcript transcript(catalog);
  Losses losses;
  ffr::read(input, catalog, {[&](std::string_view) -> ExecutionConsumer& { return transcript; }},
            losses, options);
  return {transcript.images, losses.list()};
}

Reading read(std::string_view file) { return read(Input::from_memory("test.ffr", file)); }

std::vector<Lines> played(uint64_t seed, size_t records) {
  Catalog catalog;
  Transcript transcript(catalog);
  play_made_up(seed, records, catalog, transcript);
  return transcript.images;
}

Lines blocks_of(const std::vector<Lines>& images) {
  Lines blocks;
  for (const Lines& lines : images) {
    std::ranges::copy_if(lines, std::back_inserter(blocks),
                         [](const auto& line) { return line.starts_with("block"); });
  }
  return blocks;
}

std::vector<size_t> chunk_offsets(std::string_view file) {
  std::vector<size_t> offsets;
  for (size_t at = 0; (at = file.find(ffr::kSyncWord, at + 1)) != file.npos;) offsets.push_back(at);
  return offsets;
}

Report report_on(std::string_view file, const AnalysisOptions& options = {}) {
  Input input = Input::from_memory("test.ffr", file);
  Sources sources(std::move(input), options.input);
  return footfall::report_on(sources, options);
}

TEST(Ffr, ValuesOfEveryWidthSurvive) {
  for (unsigned bits = 0; bits < 64; ++bits) {
    for (const uint64_t value :
         {uint64_t{1} << bits, (uint64_t{1} << bits) - 1, UINT64_MAX >> bits}) {
      std::array<char, ffr::kMaxValueBytes> bytes{};
      const char* end = ffr::put_value(bytes.data(), value);
      const char* in = bytes.data();
      EXPECT_EQ(ffr::take_value(in), value);
      EXPECT_EQ(in, end);
      EXPECT_EQ(end - bytes.data(), std::clamp<long>((std::bit_width(value) + 6) / 7, 1, 9));
    }
  }
}

TEST(Ffr, GivesBackTheWholeExecutionHoweverItIsChunked) {
  with_each_isa([] {
    for (uint64_t seed = 0; seed < 12; ++seed) {
      const Reading reading =
          read(made_up_recording(seed, 2000, Dice(seed).pick({1, 100, 100000})));
      ASSERT_EQ(reading.images, played(seed, 2000));
      EXPECT_TRUE(reading.losses.empty());
    }
  });
}

// This file was written by the first release. Never write it again: add another beside it.
TEST(Ffr, ReadsTheStoredFileOfVersion1) {
  const std::string path = DATA_FOLDER "/version-1.ffr";
  EXPECT_EQ(read(open_file(path)).images, played(1, 1200));
  Sources sources({path}, {});
  const Report report = footfall::report_on(sources, {});
  EXPECT_TRUE(report.losses.empty());
  EXPECT_EQ(report.metadata.exit_status, 3);
  EXPECT_EQ(report.metadata.environment.at("OMP_NUM_THREADS"), "3");
  EXPECT_EQ(report.get<MemoryReport>().caches.at(1).shape.size_bytes, 12288U);
}

// Never write this file again either.
TEST(Ffr, ReadsTheStoredFileOfVersion2) {
  EXPECT_EQ(read(open_file(DATA_FOLDER "/version-2.ffr")).images, played(2, 1200));
}

TEST(Ffr, CutAnywhereGivesItsWholeChunksAndSaysSo) {
  const std::string file = made_up_recording(2, 600, 100);
  const std::vector<Lines> whole = played(2, 600);
  const std::vector<size_t> chunks = chunk_offsets(file);
  size_t last_blocks = 0;
  for (size_t size = 1; size < file.size(); size += 13) {
    if (size < chunks[3]) {
      EXPECT_THROW(read(file.substr(0, size)), Error);
      continue;
    }
    const Reading reading = read(file.substr(0, size));
    ASSERT_TRUE(reading.has_loss("cut-file")) << size;
    for (size_t i = 0; i < reading.images.size(); ++i) {
      ASSERT_TRUE(
          std::equal(reading.images[i].begin(), reading.images[i].end() - 1, whole[i].begin()));
    }
    ASSERT_GE(blocks_of(reading.images).size(),
              std::exchange(last_blocks, blocks_of(reading.images).size()));
  }
  EXPECT_EQ(last_blocks, 600U);
}

TEST(Ffr, DamageAnywhereCostsOneChunkAndKeepsCallStacksRight) {
  const std::string file = made_up_recording(3, 1200, 100);
  Lines whole = blocks_of(played(3, 1200));
  std::ranges::sort(whole);
  for (size_t at = 0; at < file.size(); at += at < 64 ? 1 : 97) {
    std::string damaged = file;
    damaged[at] ^= 0x10;
    const Reading reading = read(damaged);
    ASSERT_TRUE(reading.has_loss("damaged-chunk")) << at;
    Lines blocks = blocks_of(reading.images);
    std::ranges::sort(blocks);
    ASSERT_GE(blocks.size(), 1200U - 160) << at;
    ASSERT_TRUE(std::ranges::includes(whole, blocks)) << at;
  }
}

TEST(Ffr, CountsTheAccessesOfAMissingChunkAndTakesNoneTwice) {
  const std::string file = made_up_recording(4, 1200, 100);
  const std::vector<size_t> chunks = chunk_offsets(file);
  const auto accesses = [](const Report& report) {
    return report.get<MemoryReport>().totals.accesses();
  };
  const Report without = report_on(file.substr(0, chunks[2]) + file.substr(chunks[3]));
  ASSERT_EQ(without.losses.at(1).kind, "lost-accesses");
  EXPECT_EQ(accesses(without) + without.losses[1].count, accesses(report_on(file)));

  const Report twice = report_on(file.substr(0, chunks[3]) + file.substr(chunks[2]));
  EXPECT_EQ(accesses(twice), accesses(report_on(file)));
  EXPECT_EQ(twice.losses.size(), 1U);
}

TEST(Ffr, SkipsOverChunksToTheSameResult) {
  AnalysisOptions options;
  options.input.selection.skip = 2000;
  options.input.selection.limit = 500;
  const auto json = [&](size_t chunk_records) {
    return render_json(report_on(made_up_recording(5, 4000, chunk_records), options), {});
  };
  EXPECT_EQ(json(50), json(100000));
}

TEST(Ffr, GivesTheSameWhenThreadsDecodeAheadEvenOfADamagedFile) {
  const auto details = [](const Reading& reading) {
    Lines all;
    for (const Loss& loss : reading.losses) all.push_back(loss.detail);
    return all;
  };
  std::string file = made_up_recording(7, 3000, 100);
  for (const size_t damaged : {0, 5, 6, 17}) {
    if (damaged > 0) file[chunk_offsets(file).at(damaged) + 50] ^= 1;
    ThreadPool pool(3);
    const Reading alone = read(file);
    const Reading helped = read(Input::from_memory("test.ffr", file), {nullptr, &pool, true});
    EXPECT_EQ(helped.images, alone.images);
    EXPECT_EQ(details(helped), details(alone));
  }
}

TEST(Ffr, CutsARecordingBetweenFamiliesOfProcesses) {
  std::string file;
  Catalog catalog;
  ffr::Writer writer(catalog, "{}", [&](std::string_view bytes) { file += bytes; },
                     {.records = 50});
  for (uint64_t seed = 1; seed <= 4; ++seed) play_made_up(seed, 400, catalog, writer);
  writer.finish("{}", {});
  const auto cut = [](std::string_view bytes, size_t most_parts, uint64_t least_accesses) {
    return ffr::cut_into_parts(Input::from_memory("test.ffr", bytes), most_parts, least_accesses);
  };
  const std::vector<ffr::Part> parts = cut(file, 100, 1);
  ASSERT_EQ(parts.size(), 4U);
  std::vector<Lines> images;
  for (const ffr::Part& part : parts) {
    const Reading reading = read(Input::from_memory("test.ffr", file), {&part});
    EXPECT_TRUE(reading.losses.empty());
    images.insert(images.end(), reading.images.begin(), reading.images.end());
  }
  EXPECT_EQ(images, read(file).images);
  EXPECT_LE(cut(file, 3, 1).size(), 3U);
  EXPECT_TRUE(cut(file, 100, writer.accesses() / 2 + 1).empty());
  EXPECT_TRUE(cut(file.substr(0, file.size() - 1), 100, 1).empty());
  EXPECT_TRUE(cut(file + file, 100, 1).empty());
}

TEST(Ffr, PassesOverChunksOfUnknownTypes) {
  ffr::ChunkPacker packer;
  std::string file = ffr::file_header();
  const std::array<std::string_view, 3> sections = {"{}", {"\0", 1}, "a later section"};
  for (const uint32_t type : {1, 77, 3})
    file += packer.pack(static_cast<ffr::ChunkType>(type), sections);
  EXPECT_TRUE(read(file).losses.empty());
}

TEST(Ffr, FindsSoundChunksAfterAFloodOfFalseOnes) {
  const std::string file = made_up_recording(1, 40, 100);
  const size_t split = chunk_offsets(file)[1];
  ByteWriter flood;
  while (flood.size() < 4 << 20) {
    flood.bytes(ffr::kSyncWord);
    flood.fixed(ffr::ChunkHeader{1, ffr::ChunkType::kStart, 2 << 20});
  }
  const std::string padding(1 << 20, '\0');
  EXPECT_EQ(read(file.substr(0, split) + flood.take() + padding + file.substr(split)).images,
            played(1, 40));
}

TEST(Ffr, RefusesMoreLiveThreadsThanCouldBeAnalysed) {
  std::string file;
  Catalog catalog;
  ffr::Writer writer(catalog, "{}", [&](std::string_view bytes) { file += bytes; }, {});
  const auto sink = writer.begin_image({1, {"app"}}, nullptr);
  for (uint64_t tid = 0; tid < 2 * kMaxLiveThreads; ++tid)
    sink->event({EventKind::kThreadSwitch, {tid}});
  sink->finish();
  writer.finish("{}", {});
  EXPECT_NE(read(file).losses.at(0).detail.find("too many threads"), std::string::npos);
}

TEST(Ffr, NamesALaterVersion) {
  std::string file = made_up_recording(1, 40, 100);
  const ffr::FileHeader later{3, ~3U};
  std::memcpy(&file[ffr::kMagic.size()], &later, sizeof later);
  try {
    read(file);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("version 3"), std::string::npos);
  }
}

TEST(Ffr, AWriterWhoseOutputFailsGoesOnAndLeavesAReadableFile) {
  std::string file;
  Catalog catalog;
  const auto output = [&](std::string_view bytes) {
    if (file.size() > 5000) throw Error("the disk is full");
    file += bytes;
  };
  ffr::Writer writer(catalog, "{}", output, {.records = 50});
  play_made_up(6, 4000, catalog, writer);
  writer.finish("{}", {});
  EXPECT_EQ(writer.failure(), "the disk is full");
  EXPECT_TRUE(read(file).has_loss("cut-file"));
  EXPECT_GT(blocks_of(read(file).images).size(), 50U);
}

}  // namespace
}  // namespace footfall::test
