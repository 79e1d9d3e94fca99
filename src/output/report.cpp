#include "output/report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace footfall {

void Report::add_exit_statuses(uint32_t input, const std::vector<ProcessExits>& exits) {
  for (const ProcessExits& group : exits) {
    for (const uint32_t pid : group.pids) {
      std::optional<int>& status =
          exit_statuses.try_emplace({input, pid}, group.exit_status).first->second;
      if (status != group.exit_status) status.reset();
    }
  }
}

std::optional<std::string> failed_child(const RunMetadata& metadata) {
  if (!metadata.exits || metadata.exit_status.value_or(0) != 0) return std::nullopt;
  for (const ProcessExits& group : *metadata.exits) {
    if (const int status = group.exit_status.value_or(0); status != 0)
      return fmt::format("the process {} ended with status {}", printable(group.program), status);
  }
  return std::nullopt;
}

}  // namespace footfall
