#include "timeline/wait_json.h"

#include <array>

#include "timeline/wait_reasons.h"

namespace footfall {

namespace {

Json text_json(const TimelineReport& timeline, uint32_t text) {
  return text != 0 ? Json(timeline.texts[text]) : Json();
}

Json stack_json(const TimelineReport& timeline, uint32_t stack) {
  return list(timeline.stacks[stack].frames, [&](uint32_t frame) { return timeline.texts[frame]; });
}

Json activities_json(const TimelineReport& timeline, const std::vector<Activity>& all,
                     std::optional<size_t> top) {
  constexpr std::array kStates = {"unknown", "running", "runnable", "blocked"};
  return list(
      all,
      [&](const Activity& activity) {
        const Wait* wait = activity.wait != kNoRow ? &timeline.waits[activity.wait] : nullptr;
        const uint32_t stack = wait != nullptr ? wait->stack : activity.stack;
        return Json{
            {"state", kStates[static_cast<size_t>(activity.state)]},
            {"threads", text_json(timeline, wait != nullptr ? wait->thread_name : activity.name)},
            {"function", text_json(timeline, timeline.stacks[stack].function)},
            {"system_call", text_json(timeline, wait != nullptr ? wait->system_call : 0)},
            {"wait", wait != nullptr ? Json(activity.wait) : Json()},
            {"time_ns", activity.ns}};
      },
      top);
}

Json wait_json(const TimelineReport& timeline, const Wait& wait, std::optional<size_t> top) {
  const TimelineStack& stack = timeline.stacks[wait.stack];
  const auto waker_json = [&](const WaitWaker& waker) {
    return Json{{"waker", text_json(timeline, waker.name)},
                {"waker_stack", waker.stack != 0 ? stack_json(timeline, waker.stack) : Json()}};
  };
  Json row = {{"stack", stack_json(timeline, wait.stack)},
              {"function", text_json(timeline, stack.function)},
              {"file", text_json(timeline, stack.file)},
              {"line", stack.line != 0 ? Json(stack.line) : Json()},
              {"blocked_ns", wait.blocked_ns},
              {"count", wait.count},
              {"estimated_ns", wait.estimated_ns},
              {"system_call", text_json(timeline, wait.system_call)},
              {"reason", name_of(wait.reason)},
              {"is_idle", wait.is_idle},
              {"critical_ns", timeline.critical_path.empty() ? Json() : Json(wait.critical_ns)},
              {"threads", text_json(timeline, wait.thread_name)},
              {"thread_count", wait.threads.size()},
              {"longest", stretch_json(timeline, wait.longest, "blocked_ns")}};
  row.update(waker_json(wait.wakers.empty() ? WaitWaker{} : wait.wakers[0]));
  constexpr size_t kMostWakers = 8;
  row["wakers"] = list(
      wait.wakers,
      [&](const WaitWaker& waker) {
        Json json = waker_json(waker);
        json["blocked_ns"] = waker.blocked_ns;
        return json;
      },
      std::min(top.value_or(kMostWakers), kMostWakers));
  row["holder"] = activities_json(timeline, wait.holder, top);
  return row;
}

Json process_json(const TimelineReport& timeline, const TimelineProcess& process) {
  return {{"host", timeline.hosts[process.host]},
          {"pid", process.pid},
          {"parent", or_null(process.parent_pid)},
          {"depth", process.depth},
          {"name", or_unknown(process.name)},
          {"command",
           process.command.empty() ? std::vector{or_unknown(process.name)} : process.command},
          {"since_ns", process.start_ns - timeline.first_ns},
          {"wall_ns", process.end_ns - process.start_ns},
          {"on_cpu_ns", process.time.on_cpu_ns},
          {"runnable_ns", process.time.runnable_ns},
          {"blocked_ns", process.time.blocked_ns},
          {"tree_on_cpu_ns", process.tree_on_cpu_ns},
          {"threads", process.threads}};
}

}  // namespace

Json stretch_json(const TimelineReport& timeline, const Stretch& stretch, const char* length_key) {
  if (stretch.thread == kNoRow) return {};
  return {{"since_ns", stretch.start_ns - timeline.first_ns},
          {length_key, stretch.length_ns},
          {"tid", or_null(timeline.threads[stretch.thread].tid)}};
}

Json critical_path_json(const TimelineReport& timeline, const std::vector<Activity>& path,
                        std::optional<size_t> top) {
  return path.empty() ? Json() : activities_json(timeline, path, top);
}

void add_waits_json(const TimelineReport& timeline, std::optional<size_t> top, Json& out) {
  out["summary"] = timeline.summary.empty() ? Json() : Json(timeline.summary);
  out["findings"] = list(timeline.findings, [](const TimelineFinding& finding) {
    return Json{{"kind", finding.kind},
                {"message", finding.message},
                {"wait", finding.wait != kNoRow ? Json(finding.wait) : Json()}};
  });
  out["waits"] = list(
      timeline.waits, [&](const Wait& wait) { return wait_json(timeline, wait, top); }, top);
  out["critical_path"] = critical_path_json(timeline, timeline.critical_path, top);
  out["processes"] = list(
      timeline.processes,
      [&](const TimelineProcess& process) { return process_json(timeline, process); }, top);
}

}  // namespace footfall
