#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "memory/options.h"
#include "metadata/run_metadata.h"

namespace footfall {
namespace {

Environment kept_variables(std::vector<const char*> entries, EnvironmentPolicy policy) {
  entries.push_back(nullptr);
  return filter_environment(entries.data(), policy);
}

TEST(Environment, MinimalKeepsOnlyWhatChangesARun) {
  EXPECT_EQ(
      kept_variables({"OMP_NUM_THREADS=4", "LD_PRELOAD=/a.so", "LD_CLIENT=made-up", "OMP_KEY=1",
                      "HOME=/made/up", "SLURM_JWT=made-up", "OMPI_ARGV=made-up", "SLURM_PROCID=3"},
                     EnvironmentPolicy::kMinimal),
      (Environment{{"OMP_NUM_THREADS", "4"},
                   {"LD_PRELOAD", "/a.so"},
                   {"LD_CLIENT", "[hidden]"},
                   {"OMP_KEY", "[hidden]"},
                   {"SLURM_PROCID", "3"}}));
}

TEST(Environment, SafeKeepsTheValuesOfHarmlessVariables) {
  for (const char* entry :
       {"LANG=C.UTF-8", "PWD=/made/up", "PATH=/opt/token:/opt/python@3.9/bin",
        "CFLAGS=-O2 -pthread", "KMP_AFFINITY=granularity=fine,compact", "I_MPI_PIN=1",
        "I_MPI_PIN_DOMAIN=omp:compact", "CUDA_VISIBLE_DEVICES=0,1", "OMPI_MCA_btl=^openib",
        "SLURM_CPUS_PER_TASK=4",
        "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0", "TMPDIR"}) {
    EXPECT_EQ(kept_variables({entry}, EnvironmentPolicy::kSafe),
              kept_variables({entry}, EnvironmentPolicy::kAll));
  }
  EXPECT_EQ(kept_variables({"CFLAGS=-O2 -DAPI_KEY=made-up"}, EnvironmentPolicy::kSafe)["CFLAGS"],
            "-O2 -DAPI_KEY=[hidden]");
}

TEST(Environment, SafeKeepsOnlyTheNamesOfOtherVariables) {
  for (const std::string name :
       {"SSHPASS", "DBPW", "PIN", "CONFIG", "MONKEY", "LC_MADE_UP", "MAKEFLAGS", "SLURM_JWT",
        "SLURM_EXPORT_ENV", "OMPI_ARGV", "OMPI_MCA_orte_precondition_transports",
        "OMPI_MCA_btl_made_up_key", "NVIDIA_API_KEY", "MKL_LICENSE", "I_MPI_PIN_PASSWORD"}) {
    const std::string entry = name + "=12";
    EXPECT_EQ(kept_variables({entry.c_str()}, EnvironmentPolicy::kSafe),
              (Environment{{name, "[hidden]"}}));
    EXPECT_EQ(kept_variables({entry.c_str()}, EnvironmentPolicy::kAll),
              (Environment{{name, "12"}}));
  }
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
  for (const CacheShape& cache : memory_config({}, machine, {}).caches) {
    shapes += cache.name + "=" + std::to_string(cache.size_bytes >> 10) + ":" +
              std::to_string(cache.ways) + (cache.shared ? "!" : " ");
  }
  EXPECT_EQ(shapes, "L1=48:12 L2=1024:16 L3=36608:11!");
}

TEST(Machine, ThatDescribesNoCachesGetsTypicalOnesAndAWarning) {
  InputOptions options;
  std::string warning;
  options.warn = [&](const std::string& text) { warning = text; };
  EXPECT_EQ(memory_config({}, Machine{}, options).caches.size(), 3U);
  EXPECT_NE(warning.find("assuming"), std::string::npos);
}

TEST(RunMetadata, SurvivesJsonAndRefusesWhatIsNot) {
  const RunMetadata metadata{"1.2", {"a", "\xff\""}, 7, {{"A", "b"}}, this_machine(), {"--skip 1"}};
  EXPECT_EQ(to_json(parse_metadata(to_stored_json(metadata))), to_json(metadata));
  EXPECT_EQ(parse_metadata(R"({"exit_status": 2, "later": [1]})").exit_status, 2);
  EXPECT_THROW(parse_metadata("{"), BadData);
  EXPECT_THROW(parse_metadata(R"({"command": 1})"), BadData);
}

TEST(RunMetadata, OfAnEarlierReleaseLosesItsCredentials) {
  const RunMetadata safe = parse_metadata(R"({"command": ["app", "--password=MADEUP"],
      "environment": {"TOKEN": "[hidden]", "PLAIN": "MADEUP", "CC": "gcc"},
      "build": {"targets": {"up": {"recipes": ["mysql -pMADEUP db"]}}}})");
  EXPECT_EQ(to_stored_json(safe).find("MADEUP"), std::string::npos);
  EXPECT_EQ(safe.environment.at("CC"), "gcc");

  const RunMetadata all = parse_metadata(R"({"environment": {"TOKEN": "MADEUP", "PLAIN": "x"}})");
  EXPECT_EQ(all.environment, (Environment{{"PLAIN", "x"}, {"TOKEN", "[hidden]"}}));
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
