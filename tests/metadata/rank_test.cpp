#include "metadata/rank.h"

#include <gtest/gtest.h>

#include <set>

namespace footfall {
namespace {

Environment of_open_mpi(uint32_t rank, uint32_t size, uint32_t on_this_host) {
  return {{"OMPI_COMM_WORLD_RANK", std::to_string(rank)},
          {"OMPI_COMM_WORLD_SIZE", std::to_string(size)},
          {"OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(on_this_host)}};
}

std::string name_for(const std::string& pattern, const Environment& environment) {
  return own_file_name(pattern, {environment, "node", 77});
}

TEST(Rank, FillsInAName) {
  EXPECT_EQ(name_for("%h/a-%r-%p.ffr", of_open_mpi(3, 8, 4)), "node/a-3-77.ffr");
  EXPECT_EQ(name_for("100%%r 5%x %r%", {}), "100%r 5%x 0%");
  EXPECT_EQ(name_for("a.ffr", {}), "a.ffr");
  EXPECT_EQ(name_for("a.ffr", of_open_mpi(0, 1, 1)), "a.ffr");
  EXPECT_EQ(name_for("a.ffr", of_open_mpi(0, 2, 2)), "a.0.ffr");
  EXPECT_EQ(name_for("out.d/a", of_open_mpi(1, 2, 2)), "out.d/a.1");
  EXPECT_EQ(name_for("%p.ffr", of_open_mpi(1, 2, 2)), "77.ffr");
  EXPECT_EQ(name_for("%p.ffr", of_open_mpi(1, 2, 1)), "77.1.ffr");
  EXPECT_EQ(name_for("/dev/null", of_open_mpi(1, 2, 2)), "/dev/null");
  EXPECT_EQ(own_file_name("pt.x", {of_open_mpi(1, 2, 2), "node", 77}, true), "pt.x-1");
}

TEST(Rank, LeavesANameThatAScriptHasMadeItsOwn) {
  Environment environment = of_open_mpi(1, 2, 2);
  EXPECT_EQ(name_for("run001.ffr", environment), "run001.ffr");
  environment["OMPI_ARGV"] = "record -o run001.ffr -- ./app";
  EXPECT_EQ(name_for("run001.ffr", environment), "run001.1.ffr");
}

TEST(Rank, NeverGivesTwoRanksOneName) {
  for (const std::string pattern :
       {"a.ffr", "a", "%h.ffr", "%p.ffr", "%h-%p", "%%r", "a.1.2.ffr", "11", "3/a.ffr"}) {
    std::set<std::string> names;
    for (uint32_t rank = 0; rank < 24; ++rank)
      names.insert(own_file_name(
          pattern, {of_open_mpi(rank, 24, 4), "n" + std::to_string(rank / 4), 9 + rank % 4}));
    EXPECT_EQ(names.size(), 24U) << pattern;
  }
}

TEST(Rank, KnowsEachLauncher) {
  const Environment script = {{"SLURM_JOB_ID", "5"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "64"}};
  const auto with = [&](Environment more) {
    more.insert(script.begin(), script.end());
    return name_for("a.ffr", more);
  };
  EXPECT_EQ(with({}), "a.ffr");
  EXPECT_EQ(with({{"SLURM_STEP_ID", "0"}, {"SLURM_PROCID", "9"}}), "a.9.ffr");
  EXPECT_EQ(with({{"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "1"}}), "a.ffr");
  EXPECT_EQ(with(of_open_mpi(4, 8, 8)), "a.4.ffr");
  EXPECT_EQ(with({{"PMI_RANK", "5"}}), "a.5.ffr");
  EXPECT_EQ(with({{"PMIX_RANK", "0"}}), "a.0.ffr");
  EXPECT_EQ(with({{"PMI_RANK", "five"}}), "a.ffr");
}

}  // namespace
}  // namespace footfall
