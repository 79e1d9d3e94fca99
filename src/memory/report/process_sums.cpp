#include "memory/report/process_sums.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"

namespace footfall {

namespace {

// Two inputs can have one pid, and each trace that has no pid is a process of its own.
size_t count_pids(const MemoryReport& memory) {
  std::set<std::pair<uint32_t, uint32_t>> pids;
  size_t without_pid = 0;
  for (const ProcessReport& process : memory.processes) {
    if (process.image.pid == 0) {
      ++without_pid;
    } else {
      pids.emplace(process.image.input, process.image.pid);
    }
  }
  return pids.size() + without_pid;
}

}  // namespace

std::string processes_in_words(const MemoryReport& memory) {
  const size_t pids = count_pids(memory);
  return (pids == 1 ? counted(memory.processes.size(), "program") + " in " : "") +
         counted(pids, "process");
}

std::optional<std::string> note_on_sums(const MemoryReport& memory) {
  if (memory.processes.size() < 2) return std::nullopt;
  const ProcessReport& largest = *std::ranges::max_element(
      memory.processes, {}, [](const ProcessReport& row) { return row.totals.footprint_lines; });
  return fmt::format(
      "The totals and tables are summed over {}. Each starts with empty caches{}, so memory that "
      "they share counts in each one's footprint and cold misses. The most that one touched is {}.",
      processes_in_words(memory),
      count_pids(memory) < memory.processes.size() ? ", also after an exec" : "",
      short_bytes(largest.totals.footprint_lines * memory.cache_line_bytes));
}

}  // namespace footfall
