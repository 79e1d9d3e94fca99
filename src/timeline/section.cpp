#include <fmt/format.h>

#include "output/json_tree.h"
#include "timeline/labels.h"
#include "timeline/page_data.h"
#include "timeline/section.h"
#include "timeline/text.h"
#include "timeline/wait_json.h"

namespace footfall {

namespace {

Json with_split(Json row, const TimeSplit& time) {
  row["on_cpu_ns"] = time.on_cpu_ns;
  row["runnable_ns"] = time.runnable_ns;
  row["blocked_ns"] = time.blocked_ns;
  return row;
}

Json timeline_json(const TimelineReport& timeline, std::optional<size_t> top) {
  const auto text = [&](uint32_t number) {
    return number != 0 ? Json(timeline.texts[number]) : Json();
  };
  Json out = {{"events", timeline.events},   {"discarded_events", timeline.discarded_events},
              {"calls", timeline.calls},     {"first_ns", timeline.first_ns},
              {"last_ns", timeline.last_ns}, {"bucket_ns", timeline.bucket_ns},
              {"notes", timeline.notes}};
  add_waits_json(timeline, top, out);
  out["cpus"] = list(cpus_in_order(timeline), [&](uint32_t row) {
    const TimelineCpu& cpu = timeline.cpus[row];
    return Json{{"host", timeline.hosts[cpu.host]},
                {"cpu", cpu.number},
                {"busy_ns", cpu.busy_ns},
                {"idle_ns", timeline.has_every_thread ? Json(cpu.idle_ns) : Json()},
                {"switches", cpu.switches},
                {"busy_over_time", cpu.busy_over_time}};
  });
  out["threads"] = list(
      threads_in_order(timeline),
      [&](uint32_t row) {
        const TimelineThread& thread = timeline.threads[row];
        Json json = with_split({{"host", timeline.hosts[thread.host]},
                                {"pid", or_null(thread.pid)},
                                {"tid", or_null(thread.tid)},
                                {"name", or_unknown(thread.name)}},
                               thread.time);
        json.update({{"switches", thread.switches},
                     {"preemptions", thread.preemptions},
                     {"migrations", thread.migrations},
                     {"user_events", thread.user_events},
                     {"cpus", thread.cpus}});
        return json;
      },
      top);
  Json& wakeups =
      out["wakeups"] = {{"count", timeline.wakeups.count}, {"percentiles_ns", Json::object()}};
  for (const auto& [share, nanoseconds] : timeline.wakeups.percentiles)
    wakeups["percentiles_ns"][fmt::format("{}", share)] = nanoseconds;
  wakeups["worst"] = list(
      timeline.wakeups.worst,
      [&](const Wakeup& one) {
        const TimelineThread& thread = timeline.threads[one.thread];
        return Json{{"time_ns", one.time_ns},
                    {"latency_ns", one.latency_ns},
                    {"tid", or_null(thread.tid)},
                    {"name", thread.name},
                    {"waker", text(one.waker)}};
      },
      top);
  out["system_calls"] = list(
      timeline.system_calls,
      [&](const SystemCalls& row) {
        return Json{{"name", text(row.name)},
                    {"calls", row.calls},
                    {"timed_calls", row.timed_calls},
                    {"total_ns", row.total_ns},
                    {"max_ns", row.max_ns}};
      },
      top);
  const auto with_times = [&](Json json, const TimelineFunction& row) {
    json.update(with_split({{"calls", row.calls}, {"wall_ns", row.wall_ns}}, row.time));
    json["unknown_ns"] = row.wall_ns - row.time.known_ns();
    json["longest"] = stretch_json(timeline, row.longest, "wall_ns");
    json["waits"] = list(
        waits_in_order(row),
        [&](const auto& wait) {
          return Json{{"system_call", text(wait.first.system_call)},
                      {"waker", text(wait.first.waker)},
                      {"blocked_ns", wait.second}};
        },
        top);
    return json;
  };
  out["functions"] = list(
      longest_first(timeline.functions),
      [&](const TimelineFunction* row) {
        const Function& named = row->function;
        return with_times(
            {{"name", named.name}, {"module", named.module}, {"self_ns", row->self_ns}}, *row);
      },
      top);
  out["regions"] = list(
      longest_first(timeline.regions),
      [&](const TimelineFunction* row) {
        Json json = with_times({{"name", row->function.name}}, *row);
        json["critical_path"] = critical_path_json(timeline, row->critical_path, top);
        return json;
      },
      top);
  out["marks"] = list(timeline.marks, [&](const auto& mark) {
    return Json{{"name", text(mark.first)}, {"count", mark.second}};
  });
  return out;
}

}  // namespace

const Section kTimelineSection{
    .title = "Timeline",
    .is_in = has_result<TimelineReport>,
    .text =
        [](const Report& report, const TextStyle& style) {
          return timeline_text(report.get<TimelineReport>(), style);
        },
    .add_json =
        [](const Report& report, const JsonStyle& style, Json& root) {
          root["timeline"] = timeline_json(report.get<TimelineReport>(), style.top);
        },
    .adapt_for_page = adapt_timeline_for_page,
    .page_attachment = timeline_page_attachment,
    .notes = [](const Report& report) { return report.get<TimelineReport>().notes; }};

}  // namespace footfall
