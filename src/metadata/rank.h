// Which process of a parallel job this is, by what its launcher puts in the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "metadata/environment.h"

namespace footfall {

struct Rank {
  uint32_t number = 0;
  // If the launcher says.
  std::optional<uint32_t> job_size;
  std::string job{};
};

// Nothing outside a job, and in a Slurm batch script, which has a rank's variables but runs once.
std::optional<Rank> rank_in(const Environment& environment);

// A process that is about to write files.
struct FileOwner {
  Environment environment;
  std::string host;
  uint32_t pid = 0;

  static FileOwner this_process();
};

// Puts in the rank, pid and host for %r, %p and %h, and % for %%. If that does not tell it from the
// other ranks of its job, the rank goes before the suffix, or with `is_prefix` at the end.
std::string own_file_name(const std::string& pattern, const FileOwner& owner,
                          bool is_prefix = false);

}  // namespace footfall
