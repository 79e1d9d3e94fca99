#include "metadata/environment.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "metadata/credentials.h"
#include "metadata/names.h"

namespace footfall {

namespace {

bool changes_how_programs_run(std::string_view name) {
  return std::ranges::any_of(split("OMP_ GOMP_ KMP_ MALLOC_ LD_", ' '),
                             [&](auto prefix) { return name.starts_with(prefix); }) ||
         is_one_of(
             name,
             "GLIBC_TUNABLES OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK "
             "PMI_RANK PMI_SIZE PMIX_NAMESPACE PMIX_RANK SLURM_JOB_ID SLURM_PROCID SLURM_LOCALID "
             "SLURM_NTASKS SLURM_STEP_ID SLURM_STEP_NUM_TASKS");
}

}  // namespace

Environment filter_environment(const char* const* entries, EnvironmentPolicy policy) {
  Environment kept;
  for (; *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    const std::string_view name = entry.substr(0, entry.find('='));
    if (policy == EnvironmentPolicy::kMinimal && !changes_how_programs_run(name)) continue;
    const std::string_view value = entry.substr(std::min(name.size() + 1, entry.size()));
    kept.emplace(name, policy == EnvironmentPolicy::kAll ? std::string(value)
                                                         : hide_credentials(name, value));
  }
  return kept;
}

}  // namespace footfall
