// Counted events, and the regions that the program marks.
import { type Column, textColumn, timeColumn } from "./columns";
import type { Count, Counts, Region, Report, Section } from "./data";
import { type Child, figures, hint } from "./dom";
import { Listing } from "./links";
import { table } from "./table";
import { bytes, counted, duration, exact, isTimeEvent, percent } from "./words";

type Event = [name: string, count: Count];

// A tilde marks a count that was scaled up, because its counter ran only for a part of the time.
function shown([name, { status }]: Event, value: number): string {
  return (status === "scaled" ? "~" : "") +
    (isTimeEvent(name) ? duration(value) : exact(value < 100 ? value : Math.round(value)));
}

function eventsOf(counts: Partial<Counts>): Event[] {
  const events = Object.entries(counts.counters ?? {});
  if (counts.elapsed_ns === undefined) return events;
  return [["elapsed", { value: counts.elapsed_ns, status: "counted", spread: counts.elapsed_spread }], ...events];
}

// Each once, with the events that it is about.
function notes(events: Event[]): HTMLElement[] {
  const names = new Map<string, Set<string>>();
  for (const [name, count] of events) {
    const note = count.reason ?? count.note;
    if (note) names.set(note, (names.get(note) ?? new Set<string>()).add(name));
  }
  return [...names].map(([note, about]) => hint(`${[...about].join(", ")}: ${note}.`));
}

const derivedTitle = (key: string): string => key.replaceAll("_", " ").replace("cpus", "CPUs").replace("gigahertz", "GHz")
  .replace(/^(l1|llc)\b/, (cache) => cache.toUpperCase()).replace("dtlb", "dTLB");
const derivedText = (key: string, value: number): string => (key.endsWith("_rate") ? percent(value, 1) : value.toFixed(2));

export function derivedFigures(derived: Record<string, number> = {}): [string, string][] {
  return Object.entries(derived).map(([key, value]) => [derivedText(key, value), derivedTitle(key)]);
}

export function derivedColumns<Row extends { derived?: Record<string, number> }>(rows: Row[]): Column<Row>[] {
  return [...new Set(rows.flatMap((row) => Object.keys(row.derived ?? {})))].map((key) => ({
    title: derivedTitle(key), value: (row) => row.derived?.[key] ?? null, format: (value) =>
      derivedText(key, value), missing: "-",
  }));
}

// `calls` is 0 for the whole run.
function countsTable(label: string, counts: Partial<Counts>, runs: number, calls: number): HTMLElement {
  const column = (title: string, value: (count: Count) => number | null | undefined, missing = "-"): Column<Event> => ({
    title, missing, value: ([, count]) => value(count) ?? null, show: (event) => shown(event, value(event[1]) ?? 0),
    exact: ([name, count]) => (isTimeEvent(name) ? `${exact(Math.round(value(count) ?? 0))} ns` : ""),
  });
  const spread: Column<Event>[] = [
    { title: "Spread", missing: "-", format: (share) => `${(100 * share).toFixed(1)}%`,
      value: ([, { spread, value }]) => (spread && (value || spread.stddev === 0) ? spread.stddev / (value || 1) : null) },
    column("Least", (count) => count.spread?.min), column("Median", (count) => count.spread?.median),
    column("Most", (count) => count.spread?.max),
  ];
  return table<Event>(label, [
    textColumn("Event", ([name]) => name),
    column(runs > 1 ? `Mean of ${counted(runs, "run")}` : "Count", (count) => count.value, "unavailable"),
    ...(runs > 1 ? spread : []),
    ...(calls > 1 ? [column("Each call", ({ value }) => (value === null ? null : value / calls))] : []),
  ], eventsOf(counts));
}

export const counters: Section = {
  id: "counters",
  title: "Counters",
  build(report) {
    if (!report.counters) return null;
    const runs = report.runs ?? 1;
    return [
      figures(derivedFigures(report.derived)), countsTable("counters", report, runs, 0),
      ...(runs > 1 ? [hint("The spread is the standard deviation over the mean.")] : []), ...notes(eventsOf(report)),
    ];
  },
};

function regionColumns(all: Region[], report: Report): Column<Region>[] {
  const eventOf = (region: Region, event: string): Event =>
    eventsOf(region).find(([name]) => name === event) ?? [event, { value: null, status: "" }];
  const events = new Set(all.flatMap(eventsOf).filter(([, count]) => count.value !== null).map(([name]) => name));
  const lineBytes = report.memory?.line_size;
  return [
    textColumn("Region", (region) => region.name),
    { title: "Calls", value: (region) => region.calls },
    ...(lineBytes
      ? [{ title: "Touched", value: (region: Region) => (region.footprint_lines ?? 0) * lineBytes, format: bytes }] : []),
    ...(all[0]?.stall_ns === undefined ? [] : [timeColumn<Region>("Stall", (region) => region.stall_ns ?? null)]),
    ...[...events].map((event): Column<Region> => ({
      title: event, missing: "unavailable", value: (region) => eventOf(region, event)[1].value,
      show: (region) => shown(eventOf(region, event), eventOf(region, event)[1].value ?? 0),
    })),
    ...derivedColumns(all),
  ];
}

export const regions: Section = {
  id: "regions",
  title: "Regions",
  build(report) {
    const all = report.regions;
    if (!all?.length) return null;
    const whole = new Map(eventsOf(report).map(([name, count]) => [name, count.reason ?? count.note]));
    const details = (region: Region): Child[] =>
      [countsTable(`counts of ${region.name}`, region, report.runs ?? 1, region.calls)];
    const name = (region: Region) => region.name;
    return [
      table("regions", regionColumns(all, report), all, { details, listing: new Listing("regions", all, name, name) }),
      hint(`A region includes those inside it, and is summed over threads and calls.${
        report.memory ? " The counts are simulated, and leave out the markers' own work." : ""}`),
      ...notes(all.flatMap(eventsOf).filter(([event, count]) => whole.get(event) !== (count.reason ?? count.note))),
    ];
  },
};
