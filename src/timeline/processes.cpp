#include "timeline/processes.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "timeline/labels.h"

namespace footfall {

ProcessTree::Thread& ProcessTree::thread_of(uint32_t thread) {
  if (thread >= threads_.size()) threads_.resize(thread + size_t{1});
  return threads_[thread];
}

uint32_t ProcessTree::process_of(uint32_t thread) {
  Thread& one = thread_of(thread);
  const TimelineThread& row = builder_.report.threads[thread];
  if (one.process != kNoRow || !row.pid) return one.process;
  const auto [found, is_new] = latest_.try_emplace({row.host, *row.pid}, processes_.size());
  if (is_new) {
    TimelineProcess& process = processes_.emplace_back();
    process.host = row.host;
    process.pid = *row.pid;
    process.start_ns = process.end_ns = builder_.since;
  }
  return one.process = found->second;
}

void ProcessTree::fork(uint32_t parent, uint32_t child, int64_t time) {
  const TimelineThread& row = builder_.report.threads[child];
  const uint32_t parents = process_of(parent);
  if (!row.pid || row.pid != row.tid) {
    process_of(child);
    return;
  }
  // A trace may tell of one fork twice, and an id may be used again.
  if (thread_of(child).process == kNoRow) latest_.erase({row.host, *row.pid});
  const uint32_t number = process_of(child);
  TimelineProcess& process = processes_[number];
  process.start_ns = process.end_ns = builder_.clipped(time);
  if (parents >= number) return;
  process.parent = parents;
  process.command = processes_[parents].command;
}

void ProcessTree::exec(uint32_t thread, const TimelineEvent& event) {
  TimelineThread& row = builder_.report.threads[thread];
  if (!row.pid) row.pid = row.tid;  // An exec leaves only the first thread.
  const uint32_t process = process_of(thread);
  if (process == kNoRow || event.time_ns > builder_.until ||
      std::exchange(thread_of(thread).has_next_command, false))
    return;
  processes_[process].command.assign(event.detail.empty() ? 0 : 1, std::string(event.detail));
}

void ProcessTree::set_command(uint32_t thread, const TimelineEvent& event, bool is_in_exec) {
  const uint32_t process = process_of(thread);
  if (process == kNoRow) return;
  const std::vector<std::string_view> words = split(event.text, kWordSeparator);
  std::vector<std::string>& command = processes_[process].command;
  thread_of(thread).has_next_command = is_in_exec && !std::ranges::equal(words, command);
  command.assign(words.begin(), words.end());
}

void ProcessTree::end_thread(uint32_t thread, int64_t time) {
  process_of(thread);
  thread_of(thread).end = builder_.clipped(time);
}

void ProcessTree::sum_threads() {
  const TimelineReport& report = builder_.report;
  for (const uint32_t thread : threads_in_order(report)) {
    const uint32_t number = process_of(thread);
    if (number == kNoRow) continue;
    const TimelineThread& row = report.threads[thread];
    TimelineProcess& process = processes_[number];
    if (process.name.empty() || row.tid == row.pid) process.name = row.name;
    ++process.threads;
    process.time.on_cpu_ns += row.time.on_cpu_ns;
    process.time.runnable_ns += row.time.runnable_ns;
    process.time.blocked_ns += row.time.blocked_ns;
    process.end_ns = std::max(process.end_ns, threads_[thread].end.value_or(report.last_ns));
  }
}

// A process none of whose threads counts is left out, and its children take its place.
void ProcessTree::finish() {
  sum_threads();
  std::vector<std::vector<uint32_t>> children(processes_.size() + 1);  // The roots come last.
  for (uint32_t number = processes_.size(); number-- > 0;) {
    TimelineProcess& process = processes_[number];
    process.tree_on_cpu_ns += process.time.on_cpu_ns;
    if (process.parent != kNoRow)
      processes_[process.parent].tree_on_cpu_ns += process.tree_on_cpu_ns;
    children[std::min<size_t>(process.parent, processes_.size())].push_back(number);
  }
  std::vector<TimelineProcess>& rows = builder_.report.processes;
  std::vector<std::pair<uint32_t, uint32_t>> pending;  // a process, and the row above it
  for (const uint32_t root : children.back()) pending.emplace_back(root, kNoRow);
  while (!pending.empty()) {
    auto [number, above] = pending.back();
    pending.pop_back();
    TimelineProcess process = processes_[number];
    if (process.threads > 0) {
      if (process.parent != kNoRow) process.parent_pid = processes_[process.parent].pid;
      process.parent = above;
      process.depth = above != kNoRow ? rows[above].depth + 1 : 0;
      above = rows.size();
      rows.push_back(std::move(process));
    }
    for (const uint32_t child : children[number]) pending.emplace_back(child, above);
  }
}

}  // namespace footfall
