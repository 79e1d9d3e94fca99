// The kernel's and the programs' events on one clock.
import { type Column, countColumn, nameColumn, textColumn, timeColumn } from "./columns";
import type { Rows } from "./data";
import { type Child, cutNote, facts, figures, hint, html, svg } from "./dom";
import { link } from "./history";
import { showLanes } from "./lane-input";
import { unpackLanes } from "./lanes";
import { Listing, momentLink } from "./links";
import { countOf, timelineSection } from "./report";
import { innerTable, table } from "./table";
import type { Core, Split, SystemCall, TimedCode, Timeline, TracedProcess, TracedThread, WaitCause,
  Wakeup } from "./timeline-data";
import { activityTable, longestColumn, timeFlames, waitTables } from "./waits";
import { counted, duration, exact, instant, percent } from "./words";

// Without the kernel's events of a thread, its zeros are no measurements.
const hasStates = (row: Split & { switches?: number }): boolean =>
  (row.switches ?? 0) + row.on_cpu_ns + row.runnable_ns + row.blocked_ns > 0;
const hasAnyStates = ({ cpus, threads }: Timeline): boolean =>
  cpus.some((cpu) => cpu.switches > 0) || threads.some(hasStates);
const STATES = [["On CPU", "on_cpu_ns"], ["Runnable", "runnable_ns"], ["Blocked", "blocked_ns"]] as const;

const picture = timelineSection("timeline", "Timeline", (timeline) => {
  const { lanes } = timeline;
  const view = html("div");
  void unpackLanes(lanes.packed).then((unpacked) => showLanes(view, unpacked, lanes.span_ns));
  const cuts = [
    lanes.left_out > 0 && `${counted(lanes.left_out, "slice")} shorter than ${duration(lanes.least_ns)}`,
    lanes.too_deep > 0 && `${counted(lanes.too_deep, "slice")} over 64 calls deep`,
    lanes.marks_without_fields > 0 && `the fields of the last ${counted(lanes.marks_without_fields, "user event")}`,
  ].filter(Boolean);
  const counts = (value: number, noun: string) => [exact(value), value === 1 ? noun : `${noun}s`] as const;
  return [
    figures([[duration(lanes.span_ns), "long"], counts(timeline.events, "event"), counts(countOf(timeline.cpus), "CPU"),
      counts(timeline.thread_count, "thread"), timeline.calls > 0 && counts(timeline.calls, "call")]),
    ...(cuts.length > 0 ? [cutNote(`The picture lacks what did not fit in the page: ${cuts.join("; ")}. The tables count ` +
      "everything. --since and --until narrow the timeline, and footfall convert gives all of it to other viewers.")] : []),
    view,
  ];
});

function waitsOf(row: TimedCode): Child[] {
  const columns = (title: string): Column<WaitCause>[] => [
    { ...textColumn(title, (wait) => wait.system_call), missing: "an unknown call" },
    textColumn("Woken by", (wait) => wait.waker), timeColumn("Blocked", (wait) => wait.blocked_ns, { adds: true }),
  ];
  return [innerTable("waits", columns("With its callees, it was blocked in"), row.waits),
    innerTable("own waits", columns("Without them, it was blocked in"), row.own_waits),
    activityTable("critical path of the region", "On its critical path, a thread", row.critical_path)];
}

function codeTable(section: string, timeline: Timeline, noun: string, rows: Rows<TimedCode>): Node[] | null {
  if (rows.length === 0) return null;
  // A call that has no known end has no time.
  const part = (title: string, value: (row: TimedCode) => number): Column<TimedCode> =>
    timeColumn(title, (row) => (row.wall_ns > 0 ? value(row) : null),
      { exact: (row) => `${exact(value(row))} ns (${percent(value(row), row.wall_ns)} of its wall time)` });
  const isRegions = noun === "Region";
  const name = (row: TimedCode) => row.name;
  return [
    table<TimedCode>(`traced ${noun.toLowerCase()}s`, [
      isRegions ? textColumn(noun, name) : nameColumn(noun, name), countColumn("Calls", (row) => row.calls),
      timeColumn("Wall time", (row) => row.wall_ns || null),
      ...(isRegions ? [] : [part("Without callees", (row) => row.self_ns ?? 0)]),
      ...(hasAnyStates(timeline)
        ? [...STATES.map(([title, key]) => part(title, (row) => row[key])), part("State unknown", (row) => row.unknown_ns)]
          : []),
      longestColumn("Longest call"),
    ], rows, { listing: new Listing(section, rows, name), details: waitsOf }),
    hint("The times are sums over all threads and processes.",
      !hasAnyStates(timeline) && " The trace has no context switches, so it is unknown how much was spent on a CPU."),
  ];
}

const regions = timelineSection("traced-regions", "Regions", (timeline) =>
  codeTable("traced-regions", timeline, "Region", timeline.regions));

const functions = timelineSection("traced-functions", "Calls", (timeline) =>
  codeTable("traced-functions", timeline, "Function", timeline.functions));

function useOverTime({ busy_over_time: buckets }: Core, { bucket_ns: width, lanes: { span_ns: span } }: Timeline): Node {
  const steps = buckets.map((busy, i) =>
    `V${1 - busy / (Math.min(width, span - i * width) || 1)}H${((i + 1) * width) / span}`);
  return svg("svg", { class: "spark", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { d: `M0 1${steps.join("")}V1z` }));
}

const cores = timelineSection("cores", "Cores", (timeline) => {
  if (!hasAnyStates(timeline) || timeline.cpus.length === 0) return null;
  const span = timeline.lanes.span_ns;
  const share = (title: string, value: (row: Core) => number): Column<Core> =>
    ({ title, value, format: (part) => percent(part, span) });
  return [
    table<Core>("cores", [
      textColumn("Core", (row) => row.name), timeColumn("Busy", (row) => row.busy_ns, { adds: true }),
      share("Share", (row) => row.busy_ns), timeColumn("Idle", (row) => row.idle_ns, { adds: true }),
      share("Unknown", (row) => Math.max(span - row.busy_ns - (row.idle_ns ?? 0), 0)),
      countColumn("Switches", (row) => row.switches),
      { title: "Use over time", value: (row) => row.busy_ns, show: (row) => useOverTime(row, timeline) },
    ], timeline.cpus),
    ...(timeline.cpus.some((cpu) => cpu.idle_ns === null)
      ? [hint("Only some threads were traced, so a core is busy only with those, and the rest of its time is unknown.")]
        : []),
  ];
});

const MOST_INDENTS = 8;

function lifeOf({ since_ns: start, wall_ns: length }: TracedProcess, span: number): Node {
  return svg("svg", { class: "spark", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("rect", { x: Math.min(start / span, 0.995), width: Math.max(length / span, 0.005), height: 1 }));
}

const processes = timelineSection("traced-processes", "Processes", ({ processes: all, lanes }) => {
  if (countOf(all) < 2) return null;
  const ifKnown = (key: keyof Split) => (row: TracedProcess) => (hasStates(row) ? row[key] : null);
  const indented = ({ command, depth }: TracedProcess) => "\u2003".repeat(Math.min(depth, MOST_INDENTS)) +
    command.replace(/^\/\S*\//, "");
  return [
    table<TracedProcess>("traced processes", [
      textColumn("Command", (row) => row.command, indented),
      { title: "Pid", value: (row) => row.pid, format: String },
      { title: "Parent", value: (row) => row.parent, format: String, missing: "-" },
      timeColumn("Start", (row) => row.since_ns),
      timeColumn("Wall time", (row) => row.wall_ns, { show: (row) =>
        momentLink({ since_ns: row.since_ns, length_ns: row.wall_ns, tid: row.pid }, duration(row.wall_ns)) }),
      { title: "When", value: (row) => row.since_ns, show: (row) => lifeOf(row, lanes.span_ns || 1) },
      timeColumn("On CPU", ifKnown("on_cpu_ns"), { adds: true }),
      timeColumn("With children", (row) => row.tree_on_cpu_ns || ifKnown("on_cpu_ns")(row)),
      timeColumn("Runnable", ifKnown("runnable_ns"), { adds: true }),
      timeColumn("Blocked", ifKnown("blocked_ns"), { adds: true }), countColumn("Threads", (row) => row.threads),
    ], all, { listing: new Listing("traced-processes", all, (row) => String(row.pid)) }),
    hint("Until the table is sorted, each process is followed by its children. A wall time opens the timeline there."),
  ];
});

const threads = timelineSection("traced-threads", "Threads", (timeline) => {
  const ifKnown = (key: keyof Split | "switches" | "preemptions" | "migrations") => (row: TracedThread) =>
    (hasStates(row) ? row[key] : null);
  return [table<TracedThread>("traced threads", [
    textColumn("Thread", (row) => row.name, ({ name, tid }) => (tid === null ? name : link("timeline", `tid=${tid}`, name))),
    ...STATES.map(([title, key]) => timeColumn(title, ifKnown(key), { adds: true })),
    ...(hasAnyStates(timeline) ? [longestColumn<TracedThread>("Longest wait")] : []),
    countColumn("Switches", ifKnown("switches")), countColumn("Preemptions", ifKnown("preemptions")),
    countColumn("Migrations", ifKnown("migrations")),
    countColumn("User events", (row) => row.user_events, { format: (events) => (events > 0 ? exact(events) : "none") }),
  ], timeline.threads, {
    listing: new Listing("traced-threads", timeline.threads, (row) => row.name, (row) => row.name),
    details: (row) =>
      [facts([["Process", String(row.pid ?? "unknown")], ["Seen on CPUs", row.cpus.join(", ") || "unknown"]])],
  })];
});

const wakeups = timelineSection("wake-ups", "Wake-ups", ({ wakeups: all }) => (all.count === 0 ? null : [
  figures([[exact(all.count), all.count === 1 ? "wake-up" : "wake-ups"],
    ...Object.entries(all.percentiles_ns).map(([share, value]) => [duration(value), `p${share}`] as const)]),
  table<Wakeup>("slowest wake-ups", [
    textColumn("Slowest", (row) => row.name), timeColumn("Latency", (row) => row.latency_ns),
    timeColumn("At", (row) => row.since_ns,
      { show: (row) => momentLink({ ...row, length_ns: row.latency_ns }, instant(Number(row.since_ns.toPrecision(6)))) }),
    textColumn("Woken by", (row) => row.waker),
  ], all.worst),
]));

const systemCalls = timelineSection("system-calls", "System calls", ({ system_calls: all }) => {
  // Only a call whose return was seen has a time.
  const timed = (title: string, value: (row: SystemCall) => number, more: Partial<Column<SystemCall>> = {}) =>
    timeColumn<SystemCall>(title, (row) => (row.timed_calls > 0 ? value(row) : null), more);
  return all.length === 0 ? null : [table<SystemCall>("system calls", [
    textColumn("Name", (row) => row.name), countColumn("Calls", (row) => row.calls),
    timed("Time", (row) => row.total_ns, { adds: true }), timed("Mean", (row) => Math.floor(row.total_ns / row.timed_calls)),
    timed("Longest", (row) => row.max_ns,
      { show: (row) => (row.longest ? momentLink(row.longest, duration(row.max_ns)) : duration(row.max_ns)) }),
  ], all, { details: (row) => [facts([["Calls whose return was seen", exact(row.timed_calls)]])] })];
});

const marks = timelineSection("user-events", "Other user events", ({ marks: all }) => (all.length === 0 ? null : [
  table<Timeline["marks"][number]>("user events",
    [textColumn("Event", (row) => row.name), countColumn("Count", (row) => row.count)],
    all.sort((a, b) => b.count - a.count)),
]));

export const timelineSections = [picture, ...waitTables, ...timeFlames, processes, regions, functions, cores,
  threads, wakeups, systemCalls, marks];
