// Why a program waited: findings, waits by stack, the critical path, and flame graphs of time.
import { type Column, countColumn, textColumn, timeColumn } from "./columns";
import type { Flame, Rows } from "./data";
import { type Child, cutNote, facts, hint, html, withCode } from "./dom";
import { findingList } from "./findings";
import { findKey, flameGraph } from "./flame";
import { link } from "./history";
import { costlyWaits, idleWaits, type Listing, momentLink, sampledFunctions, waitLink } from "./links";
import { timelineSection } from "./report";
import { innerTable, table } from "./table";
import type { Activity, Moment, Timeline, Wait, Waker } from "./timeline-data";
import { counted, duration, exact, functionName, percent } from "./words";

const LEAST_ESTIMATED_SHARE = 0.05; // as in the text report

// Its figure opens the timeline at that moment.
export function longestColumn<Row extends { longest?: Moment | null }>(title: string): Column<Row> {
  return timeColumn(title, (row) => row.longest?.length_ns ?? null,
    { missing: "-", show: ({ longest }) => (longest ? momentLink(longest, duration(longest.length_ns)) : "") });
}

export function activityTable(label: string, title: string, rows: Rows<Activity> | undefined): HTMLElement | null {
  const total = [...rows ?? [], rows?.rest].reduce((sum, row) => sum + (row?.time_ns ?? 0), 0);
  return innerTable<Activity>(label, [
    textColumn(title, (row) => row.phrase, (row) => waitLink(row.wait, row.phrase) ?? row.phrase),
    timeColumn("Time", (row) => row.time_ns, { adds: true }),
    { title: "Share", value: (row) => row.time_ns, format: (part) => percent(part, total), total },
  ], rows);
}

function stackList(stack: string[]): HTMLElement | false {
  return stack.length > 0 && html("ol", { class: "stack" },
    ...[...stack].reverse().map((name) => html("li", { title: name }, sampledFunctions.linkTo(name))));
}

const wakerWords = ({ waker, place }: Waker): string => (place ? `${waker} in ${place}` : waker);
const isEstimate = (wait: Wait): boolean => wait.estimated_ns > LEAST_ESTIMATED_SHARE * wait.blocked_ns;

function callOf({ system_call: call, reason }: Wait): string | null {
  return call && (reason === "lock" || call.startsWith("futex")) ? `${call} (${reason})` : call;
}

function waitDetails(wait: Wait, timeline: Timeline): Child[] {
  return [
    facts([
      ["Source line", wait.file && wait.line ? `${wait.file}:${wait.line}` : null],
      ["Estimated part", wait.estimated_ns > 0 &&
        `${duration(wait.estimated_ns)}, its share of the brief waits whose stacks were not taken`],
      ["Stack, innermost first", stackList(wait.stack) || "unknown"],
      ["Its paths", timeline.blocked_flame && wait.function &&
        link("blocked-time", findKey(functionName(wait.function, "")), "Show in the flame graph")],
    ]),
    activityTable("what the lock's holder did", "Meanwhile the lock's holder", wait.holder),
    innerTable<Waker>("wakers", [textColumn("Woken by", wakerWords), timeColumn("Blocked", (row) => row.blocked_ns,
      { adds: true })], wait.wakers, (row) => [facts([["Stack, innermost first", stackList(row.stack) || "unknown"]])]),
  ];
}

function waitTable(listing: Listing<Wait>, timeline: Timeline): HTMLElement {
  const about = (format: (value: number) => string, key: "blocked_ns" | "count") =>
    (wait: Wait) => (isEstimate(wait) ? "~" : "") + format(wait[key]);
  const critical = timeColumn<Wait>("Critical", (wait) => wait.critical_ns,
    { format: (part) => percent(part, timeline.lanes.span_ns) });
  return table<Wait>(listing.section.replace("-", " "), [
    textColumn("Where", (wait) => wait.label),
    timeColumn("Blocked", (wait) => wait.blocked_ns, { adds: true, show: about(duration, "blocked_ns") }),
    ...(timeline.critical_path.length > 0 && listing === costlyWaits ? [critical] : []),
    countColumn("Count", (wait) => wait.count, { show: about(exact, "count") }),
    longestColumn("Longest"), textColumn("In", callOf),
    textColumn("Threads", ({ threads, thread_count: count }) =>
      (count > 1 ? `${exact(count)} like ${threads ?? "[unknown]"}` : threads)),
    textColumn("Mostly woken by", ({ wakers: [first] }) => (first ? wakerWords(first) : null)),
  ], listing.rows, { listing, details: (wait) => waitDetails(wait, timeline) });
}

// A finding that is about no one wait leads to its longest phase, or to the table that has its figures.
function leadsOf({ kind, wait: number, longest: phase }: Timeline["findings"][number]): HTMLElement {
  const wait = [...costlyWaits.rows, ...idleWaits.rows].find((row) => row.wait === number);
  const longest = phase ?? wait?.longest;
  return html("p", { class: "leads" }, wait && html("span", {}, "Wait: ", waitLink(number, wait.label)),
    longest ? momentLink(longest, "Show the longest on the timeline")
      : kind === "small-io" ? link("system-calls", "", "Show the system calls") : link("timeline", "", "Show the timeline"));
}

export const waitFindings = timelineSection("wait-findings", "Findings", ({ findings, summary }) => {
  if (findings.length === 0 && !summary) return null;
  const items = findings.map((one) => ({ kind: one.kind, parts: [...withCode(one.message), leadsOf(one)] }));
  return [
    ...(items.length > 0 ? [findingList("wait-findings", items)] : []),
    ...(findings.rest ? [cutNote(`${counted(findings.rest.rows_left_out, "more finding")} did not fit in the page.`)] : []),
    ...(summary ? [html("p", {}, ...withCode(summary))] : []),
  ];
});

const waits = timelineSection("waits", "Waits", (timeline) => (timeline.waits.length === 0 ? null : [
  waitTable(costlyWaits, timeline),
  hint("Blocked time is summed over threads. A wait opens to its stack and its wakers.",
    timeline.critical_path.length > 0 &&
    " Critical is how much of the run it delayed; a lock and what its holder waited for both count the same time.",
    timeline.waits.some(isEstimate) && " A tilde marks an estimate: only some of those waits' stacks were taken."),
]));

const idle = timelineSection("idle-waits", "Idle waits", (timeline) => (timeline.idle_waits.length === 0 ? null : [
  waitTable(idleWaits, timeline), hint("These threads had nothing to do, or waited for others to finish. That is no fault."),
]));

const criticalPath = timelineSection("critical-path", "Critical path", (timeline) => {
  const steps = activityTable("critical path", "On the path, a thread", timeline.critical_path);
  return steps &&
    [steps, hint("The path follows wake-ups back from the end of the run. Only what lies on it delays that end.")];
});

function timeFlame(id: string, title: string, flameOf: (timeline: Timeline) => Flame | undefined, about: string) {
  return timelineSection(id, title, (timeline) => {
    const flame = flameOf(timeline);
    return !flame?.totals[0] ? null : [hint(about), ...flameGraph(id, flame, {
      metrics: [{ name: title.toLowerCase(), isTime: true }], blockedMetric: 1,
      rowLink: ({ name }) => sampledFunctions.linkTo(name),
    })];
  });
}

export const waitTables = [waits, idle, criticalPath];

export const timeFlames = [
  timeFlame("blocked-time", "Blocked time", (timeline) => timeline.blocked_flame,
    "Where threads were blocked, summed over all of them. Idle waits are included."),
  timeFlame("wall-time", "Wall time", (timeline) => timeline.wall_flame,
    "All of the threads' time: blue is blocked, and orange is running or waiting for a core. Time that has no stack, " +
    "such as running time without --samples, is under the thread's name."),
];
