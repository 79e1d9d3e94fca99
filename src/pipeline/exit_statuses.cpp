#include "pipeline/exit_statuses.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace footfall {

std::vector<ProcessExits> group_exits(std::span<const EndedProcess> processes) {
  std::map<std::pair<std::string, std::optional<int>>, std::vector<uint32_t>> groups;
  for (const EndedProcess& process : processes) {
    std::vector<uint32_t>& pids = groups[{process.program, process.exit_status}];
    if (process.pid != 0) pids.push_back(process.pid);
  }
  std::vector<ProcessExits> exits;
  exits.reserve(groups.size());
  for (auto& [key, pids] : groups) exits.push_back({key.first, key.second, std::move(pids)});
  return exits;
}

void note_exit_statuses(Report& report, uint32_t input, const std::vector<ProcessExits>& exits) {
  for (const ProcessExits& group : exits) {
    for (const uint32_t pid : group.pids) {
      std::optional<int>& status =
          report.exit_statuses.try_emplace({input, pid}, group.exit_status).first->second;
      if (status != group.exit_status) status.reset();
    }
  }
}

}  // namespace footfall
