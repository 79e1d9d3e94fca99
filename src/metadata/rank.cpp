#include "metadata/rank.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>

#include "base/output.h"
#include "base/text.h"

namespace footfall {

namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

std::optional<uint32_t> number_in(const Environment& environment, const char* name) {
  const auto found = environment.find(name);
  if (found == environment.end()) return std::nullopt;
  const char* const end = found->second.data() + found->second.size();
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(found->second.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::string text_in(const Environment& environment, const char* name) {
  const auto found = environment.find(name);
  return found != environment.end() ? found->second : "";
}

// As when a wrapper script has put it there. Only one rank can be a name's last number. Open MPI
// shows the words that all its ranks were given, and one of those is nobody's own.
bool has_rank_already(const std::string& pattern, uint32_t rank, const Environment& environment) {
  const auto words = environment.find("OMPI_ARGV");
  if (words != environment.end() &&
      (" " + words->second + " ").find(" " + pattern + " ") != std::string::npos)
    return false;
  std::string_view name = base_name(pattern);
  name = name.substr(0, name.find_last_of(kDecimalDigits) + 1);
  name.remove_prefix(name.find_last_not_of(kDecimalDigits) + 1);
  return parse_count(name) == rank;
}

}  // namespace

std::optional<Rank> rank_in(const Environment& environment) {
  // An MPI launcher inside a Slurm job knows better than Slurm does.
  for (const auto& [rank, size] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        std::pair("PMI_RANK", "PMI_SIZE"), std::pair("PMIX_RANK", "SLURM_STEP_NUM_TASKS")}) {
    if (const auto number = number_in(environment, rank))
      return Rank{
          *number, number_in(environment, size),
          text_in(environment, "SLURM_JOB_ID") + " " + text_in(environment, "PMIX_NAMESPACE")};
  }
  const auto task = number_in(environment, "SLURM_PROCID");
  if (!task || (environment.contains("SLURM_JOB_ID") && !environment.contains("SLURM_STEP_ID")))
    return std::nullopt;
  const auto in_step = number_in(environment, "SLURM_STEP_NUM_TASKS");
  return Rank{*task, in_step ? in_step : number_in(environment, "SLURM_NTASKS"),
              text_in(environment, "SLURM_JOB_ID") + " " + text_in(environment, "SLURM_STEP_ID")};
}

FileOwner FileOwner::this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return {filter_environment(environ, EnvironmentPolicy::kAll), host.data(),
          static_cast<uint32_t>(::getpid())};
}

std::string own_file_name(const std::string& pattern, const FileOwner& owner, bool is_prefix) {
  const Rank rank = rank_in(owner.environment).value_or(Rank{0, 1});
  std::string name;
  std::string used;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%' || pattern.find_first_of("rph%", i + 1) != i + 1) {
      name += pattern[i];
      continue;
    }
    used += pattern[++i];
    name += pattern[i] == 'r'   ? std::to_string(rank.number)
            : pattern[i] == 'p' ? std::to_string(owner.pid)
            : pattern[i] == 'h' ? owner.host
                                : "%";
  }
  const auto uses = [&](char letter) { return used.find(letter) != used.npos; };
  // Two machines can have the same pid.
  const bool is_on_one_host =
      number_in(owner.environment, "OMPI_COMM_WORLD_LOCAL_SIZE") == rank.job_size.value_or(0) ||
      (!owner.environment.contains("OMPI_COMM_WORLD_RANK") &&
       number_in(owner.environment, "SLURM_STEP_NUM_NODES") == 1U);
  if (rank.job_size == 1U || uses('r') || (uses('p') && (uses('h') || is_on_one_host)) ||
      name.empty() || is_stream(name) || has_rank_already(pattern, rank.number, owner.environment))
    return name;
  const size_t suffix = is_prefix ? 0 : std::filesystem::path(name).extension().string().size();
  // simple-pt's files are PREFIX.CPU.
  return name.insert(name.size() - suffix, (is_prefix ? "-" : ".") + std::to_string(rank.number));
}

}  // namespace footfall
