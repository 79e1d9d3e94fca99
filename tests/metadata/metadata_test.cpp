#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "metadata/run_metadata.h"
#include "pipeline/options.h"

namespace footfall {
namespace {

constexpr std::array<const char*, 10> kMadeUp = {
    "OMP_NUM_THREADS=4",
    "LD_LICENSE_KEY=made-up",
    "HOME=/made/up",
    "MADE_UP_TOKEN=made-up",
    "MONKEY=banana",
    "DB=postgres://user:made/up@db.example/x",
    "GIT=https://made-up@git.example/a@b",
    "URL=https://example.org/@a?x=1&api_key=made-up&y=2",
    "EMPTY",
    nullptr};

TEST(Environment, MinimalKeepsOnlyWhatChangesARun) {
  EXPECT_EQ(filter_environment(kMadeUp.data(), EnvironmentPolicy::kMinimal),
            (Environment{{"OMP_NUM_THREADS", "4"}, {"LD_LICENSE_KEY", "[hidden]"}}));
}

TEST(Environment, SafeKeepsNamesAndHidesCredentials) {
  Environment kept = filter_environment(kMadeUp.data(), EnvironmentPolicy::kSafe);
  EXPECT_EQ(kept.size(), kMadeUp.size() - 1);
  EXPECT_EQ(kept["MADE_UP_TOKEN"], "[hidden]");
  EXPECT_EQ(kept["MONKEY"], "banana");
  EXPECT_EQ(kept["DB"], "postgres://user:[hidden]@db.example/x");
  EXPECT_EQ(kept["GIT"].find("made-up"), std::string::npos);
  EXPECT_EQ(kept["URL"], "https://example.org/@a?x=1&api_key=[hidden]&y=2");
  EXPECT_EQ(filter_environment(kMadeUp.data(), EnvironmentPolicy::kAll)["MADE_UP_TOKEN"],
            "made-up");
}

TEST(Machine, GivesItsDataCachesAsTheDefault) {
  const std::filesystem::path folder =
      testing::TempDir() + "footfall-caches-" + std::to_string(::getpid());
  const std::vector<std::array<const char*, 4>> caches = {{"Instruction", "1", "32K", "8"},
                                                          {"Data", "1", "48K", "12"},
                                                          {"Unified", "3", "36608K", "11"},
                                                          {"Unified", "2", "1024K", "0"}};
  for (size_t i = 0; i < caches.size(); ++i) {
    const std::filesystem::path index = folder / ("index" + std::to_string(i));
    std::filesystem::create_directories(index);
    size_t field = 0;
    for (const char* name : {"type", "level", "size", "ways_of_associativity"}) {
      std::ofstream(index / name) << caches[i][field++] << "\n";
    }
  }
  Machine machine;
  machine.caches = read_caches(folder);
  std::filesystem::remove_all(folder);

  std::string shapes;
  for (const CacheShape& cache : memory_config({}, machine).caches) {
    shapes += cache.name + "=" + std::to_string(cache.size_bytes >> 10) + ":" +
              std::to_string(cache.ways) + (cache.shared ? "!" : " ");
  }
  EXPECT_EQ(shapes, "L1=48:12 L2=1024:16 L3=36608:11!");
}

TEST(Machine, ThatDescribesNoCachesGetsTypicalOnesAndAWarning) {
  AnalysisOptions options;
  std::string warning;
  options.warn = [&](const std::string& text) { warning = text; };
  EXPECT_EQ(memory_config(options, Machine{}).caches.size(), 3U);
  EXPECT_NE(warning.find("assuming"), std::string::npos);
}

TEST(RunMetadata, SurvivesJsonAndRefusesWhatIsNot) {
  const RunMetadata metadata{"1.2", {"a", "\xff\""}, 7, {{"A", "b"}}, this_machine(), {"--skip 1"}};
  EXPECT_EQ(to_json(parse_metadata(to_json(metadata))), to_json(metadata));
  EXPECT_EQ(parse_metadata(R"({"exit_status": 2, "later": [1]})").exit_status, 2);
  EXPECT_THROW(parse_metadata("{"), BadData);
  EXPECT_THROW(parse_metadata(R"({"command": 1})"), BadData);
}

TEST(RunMetadata, CarriesBuildMetadataOfBoundedDepth) {
  EXPECT_EQ(parse_metadata(to_json(parse_metadata(R"({"build": {"a": [1]}})"))).build,
            R"({"a":[1]})");
  EXPECT_EQ(to_json(RunMetadata{}).find("build"), std::string::npos);
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_THROW(parse_metadata(R"({"build": {"a": )" + deep + "}}"), BadData);
}

}  // namespace
}  // namespace footfall
