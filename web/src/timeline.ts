// The kernel's and the programs' events on one clock.
import type { Report, Section, Split, TimedCode, Timeline } from "./data";
import { hint, html } from "./dom";
import { laneView } from "./lane-view";
import { unpack } from "./lanes";
import { type Column, table } from "./table";
import { counted, duration, exact } from "./words";

function timelineSection(id: string, title: string, build: (timeline: Timeline) => Node[] | null): Section {
  return { id, title, build: ({ timeline }: Report) => (timeline ? build(timeline) : null) };
}

function time<Row>(title: string, value: (row: Row) => number): Column<Row> {
  return { title, value, show: (row) => duration(value(row)) };
}

function splitColumns({ threads }: Timeline): Column<Split>[] {
  if (!threads.some((row) => row.switches + row.on_cpu_ns + row.runnable_ns + row.blocked_ns > 0)) return [];
  return [time("On CPU", (row) => row.on_cpu_ns), time("Runnable", (row) => row.runnable_ns),
    time("Blocked", (row) => row.blocked_ns)];
}

const picture = timelineSection("timeline", "Timeline", ({ events, lanes }) => {
  const view = html("div");
  void unpack(lanes.packed).then((unpacked) => view.append(...laneView(unpacked, lanes.span_ns)));
  const shortfall = `${counted(lanes.left_out, "piece")}, shorter than ${duration(lanes.least_ns)} or over 64 calls deep, ` +
    "did not fit in the page. --since and --until narrow it, and footfall convert gives everything to other viewers.";
  return [html("p", {}, `${counted(events, "event")} over ${duration(lanes.span_ns)}.`),
    ...(lanes.left_out > 0 ? [hint(shortfall)] : []), view];
});

function codeTable<Row extends TimedCode>(
  timeline: Timeline, noun: string, rows: Row[], more: Column<Row>[],
): Node[] | null {
  const waits = (row: Row) => html("details", {}, html("summary", {}, row.name), html("ul", {}, ...row.waits.map((wait) =>
    html("li", {}, `Blocked ${duration(wait.blocked_ns)}`, wait.system_call && ` in ${wait.system_call}`,
      wait.waker && `, woken by ${wait.waker}`))));
  if (rows.length === 0) return null;
  return [table<Row>(`traced ${noun.toLowerCase()}s`, [
    { title: noun, value: (row) => row.name, show: (row) => (row.waits.length > 0 ? waits(row) : row.name) },
    { title: "Calls", value: (row) => row.calls },
    time("Wall time", (row) => row.wall_ns), ...more,
    ...splitColumns(timeline), time("State unknown", (row) => row.unknown_ns),
  ], rows)];
}

const regions = timelineSection("traced-regions", "Regions", (timeline) =>
  codeTable(timeline, "Region", timeline.regions, []));

const functions = timelineSection("traced-functions", "Calls", (timeline) =>
  codeTable(timeline, "Function", timeline.functions, [time("Without callees", (row) => row.self_ns)]));

const threads = timelineSection("traced-threads", "Threads", (timeline) => [
  table<Timeline["threads"][number]>("traced threads", [
    { title: "Thread", value: (row) => `${row.name} ${row.tid ?? ""}` },
    ...splitColumns(timeline),
    { title: "Switches", value: (row) => row.switches },
    { title: "Migrations", value: (row) => row.migrations },
    { title: "User events", value: (row) => row.user_events },
  ], timeline.threads),
]);

const wakeups = timelineSection("wake-ups", "Wake-ups", ({ wakeups: all }) => (all.count === 0 ? null : [
  html("div", { class: "figures" }, html("p", {}, html("b", {}, exact(all.count)), " wake-ups"),
    ...Object.entries(all.percentiles_ns).map(([share, value]) =>
      html("p", {}, html("b", {}, duration(value)), ` p${share}`))),
  table<(typeof all.worst)[number]>("slowest wake-ups", [
    { title: "Slowest", value: (row) => `${row.name} ${row.tid}` },
    { title: "Woken by", value: (row) => row.waker ?? "" },
    time("Latency", (row) => row.latency_ns),
  ], all.worst),
]));

const systemCalls = timelineSection("system-calls", "System calls", ({ system_calls: all }) => (all.length === 0 ? null : [
  table<(typeof all)[number]>("system calls", [
    { title: "Name", value: (row) => row.name },
    { title: "Calls", value: (row) => row.calls },
    time("Time", (row) => row.total_ns), time("Mean", (row) => row.total_ns / (row.timed_calls || 1)),
    time("Longest", (row) => row.max_ns),
  ], all),
]));

export const timelineSections = [picture, regions, functions, threads, wakeups, systemCalls];
