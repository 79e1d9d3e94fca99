// Counted events, and the regions that the program marks.
import type { Count, Counts, Region, Report, Section } from "./data";
import { hint, html } from "./dom";
import { type Column, table } from "./table";
import { bytes, counted, duration, exact, percent } from "./words";

const isTime = (event: string): boolean => ["elapsed", "task-clock", "cpu-clock"].includes(event);

function shown(event: string, count: Count | undefined): string {
  if (count?.value === undefined || count.value === null) return "unavailable";
  return (count.status === "scaled" ? "~" : "") + (isTime(event) ? duration(count.value) : exact(count.value));
}

function eventsOf(counts: Partial<Counts>): [string, Count][] {
  const events = Object.entries(counts.counters ?? {});
  if (counts.elapsed_ns === undefined) return events;
  return [["elapsed", { value: counts.elapsed_ns, status: "counted", spread: counts.elapsed_spread }], ...events];
}

// Each once, with the events that it is about.
function notes(events: [string, Count][]): HTMLElement[] {
  const names = new Map<string, Set<string>>();
  for (const [name, count] of events) {
    const note = count.reason ?? count.note;
    if (note) names.set(note, (names.get(note) ?? new Set<string>()).add(name));
  }
  return [...names].map(([note, about]) => hint(`${[...about].join(", ")}: ${note}.`));
}

export const derivedTitle = (key: string): string => key.replaceAll("_", " ").replace("cpus", "CPUs");
export const derivedText = (key: string, value: number): string =>
  (key.endsWith("_rate") ? percent(value, 1) : value.toFixed(2));

export const counters: Section = {
  id: "counters",
  title: "Counters",
  build(report) {
    if (!report.counters) return null;
    const runs = report.runs ?? 1;
    const columns: Column<[string, Count]>[] = [
      { title: "Event", value: ([name]) => name },
      { title: runs > 1 ? `Mean of ${counted(runs, "run")}` : "Count",
        value: ([, count]) => count.value ?? -1, show: ([name, count]) => shown(name, count) },
      ...(runs > 1 ? ["min", "median", "max"] as const : []).map((key) => ({
        title: { min: "Least", median: "Median", max: "Most" }[key],
        value: ([, count]: [string, Count]) => count.spread?.[key] ?? -1,
        show: ([name, count]: [string, Count]) => (count.spread ? shown(name, { ...count, value: count.spread[key] }) : ""),
      })),
    ];
    return [
      html("div", { class: "figures" }, ...Object.entries(report.derived ?? {}).map(([key, value]) =>
        html("p", {}, html("b", {}, derivedText(key, value)), " ", derivedTitle(key)))),
      table("counters", columns, eventsOf(report)),
      ...notes(eventsOf(report)),
    ];
  },
};

function regionColumns(all: Region[], report: Report): Column<Region>[] {
  const countOf = (region: Region, event: string) => eventsOf(region).find(([name]) => name === event)?.[1];
  const events = new Set(all.flatMap(eventsOf).filter(([, count]) => count.value !== null).map(([name]) => name));
  const lineBytes = report.memory?.line_size;
  return [
    { title: "Region", value: (region) => region.name },
    { title: "Calls", value: (region) => region.calls },
    ...(lineBytes ? [{
      title: "Touched",
      value: (region: Region) => region.footprint_lines ?? 0,
      show: (region: Region) => bytes((region.footprint_lines ?? 0) * lineBytes),
    }] : []),
    ...(all[0]?.stall_ns === undefined
      ? [] : [{ title: "Stall", value: (region: Region) => region.stall_ns ?? 0, isTime: true }]),
    ...[...events].map((event) => ({
      title: event,
      value: (region: Region) => countOf(region, event)?.value ?? -1,
      show: (region: Region) => shown(event, countOf(region, event)),
    })),
    ...[...new Set(all.flatMap((region) => Object.keys(region.derived ?? {})))].map((key) => ({
      title: derivedTitle(key),
      value: (region: Region) => region.derived?.[key] ?? -1,
      show: ({ derived }: Region) => (derived?.[key] === undefined ? "-" : derivedText(key, derived[key])),
    })),
  ];
}

export const regions: Section = {
  id: "regions",
  title: "Regions",
  build(report) {
    const all = report.regions ?? [];
    if (all.length === 0) return null;
    const whole = new Map(eventsOf(report).map(([name, count]) => [name, count.reason ?? count.note]));
    return [
      table("regions", regionColumns(all, report), all),
      hint(`A region includes those inside it, and is summed over threads and calls.${
        report.memory ? " The counts are simulated, and leave out the markers' own work." : ""}`),
      ...notes(all.flatMap(eventsOf).filter(([name, count]) => whole.get(name) !== (count.reason ?? count.note))),
    ];
  },
};
