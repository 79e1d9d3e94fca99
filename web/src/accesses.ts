// The data addresses, latencies and levels of a profile from `perf mem` or `perf c2c`.
import { type Column, countColumn, textColumn } from "./columns";
import type { AccessSums, ContendedLine, Contention, Latency, Profile, SampledData } from "./data";
import { type Child, facts, figures, hint } from "./dom";
import { lineName, Listing, sampledFunctions } from "./links";
import { shortName } from "./names";
import { profileSection } from "./report";
import { innerTable, table } from "./table";
import { baseName, bytes, counted, exact, percent } from "./words";

const meanOf = (latency = 0, samples = 0): number | null => (latency > 0 && samples > 0 ? latency / samples : null);
const rounded = (value: number): string => exact(Math.round(value));

function latencyShare<Row extends { latency?: number }>({ latency: total }: Latency): Column<Row>[] {
  return total === 0 ? [] : [{ title: "Latency", value: (row) => row.latency ?? 0, total,
    format: (part) => percent(part, total), exact: (row) => counted(row.latency ?? 0, "cycle") }];
}

function latencyColumns<Row extends Partial<Latency>>(whole: Latency): Column<Row>[] {
  return whole.latency === 0 ? [] : [...latencyShare<Row>(whole),
    { title: "Mean cycles", value: (row) => meanOf(row.latency, row.with_latency), format: rounded, missing: "-" }];
}

// For functions, lines and data. There are none if the samples have no accesses.
export function accessColumns<Row extends Partial<AccessSums>>({ accesses }: Profile): Column<Row>[] {
  return !accesses ? [] : [...latencyColumns<Row>(accesses),
    { ...textColumn<Row>("Main level", (row) => row.main_level ?? null), missing: "-" }];
}

export function accessFacts(row: Partial<AccessSums>): HTMLElement | undefined {
  const counts = [["Loads", row.loads], ["Stores", row.stores], ["HITM", row.hitm], ["Locked", row.locked],
    ["TLB misses", row.tlb_misses]] as const;
  return row.levels && facts([
    ["Served by", Object.entries(row.levels).map(([name, samples]) => `${name}: ${exact(samples)}`).join("; ")],
    ...counts.map(([title, value]): [string, Child] => [title, value ? exact(value) : null]),
  ]);
}

const accesses = profileSection("accesses", "Sampled accesses", ({ accesses: whole, levels }) => {
  if (!whole || !levels) return null;
  const some = (value: number, words: string) => value > 0 && [exact(value), words] as const;
  const mean = meanOf(whole.latency, whole.with_latency);
  const measured = whole.with_latency < whole.samples ? ` in the ${counted(whole.with_latency, "sample")} with one` : "";
  return [
    figures([some(whole.loads, "loads"), some(whole.stores, "stores"), some(whole.latency, "cycles of latency"),
      mean !== null && [rounded(mean), `on average${measured}`], some(whole.tlb_misses, "missed the TLB"),
      some(whole.locked, "locked")]),
    table<(typeof levels)[number]>("levels", [
      textColumn("Served by", (row) => row.name), countColumn("Samples", (row) => row.samples, { total: whole.samples }),
      ...latencyColumns(whole),
    ], levels),
  ];
});

function dataName({ name, kind }: SampledData): string {
  return kind === "variable" ? shortName(name) : kind === "file" || kind === "shared" ? baseName(name) : name;
}

const data = profileSection("sampled-data", "Data", (profile) => {
  const { data: rows, accesses: whole } = profile;
  if (!rows || !whole) return null;
  type User = SampledData["functions"][number];
  const details = (row: SampledData) => [
    facts([["Address", row.address], ["Module", row.module]]), accessFacts(row),
    innerTable<User>("functions that use the data", [
      textColumn("Used by", (user) => user.name, (user) => sampledFunctions.linkTo(user.name, user.module)),
      countColumn("Samples", (user) => user.samples),
      ...latencyShare<User>(whole).map((column) => ({ ...column, total: undefined, adds: true })),
    ], row.functions),
  ];
  return [table<SampledData>("sampled data", [
    textColumn("Object or page", (row) => row.name, dataName),
    countColumn("Samples", (row) => row.samples, { total: profile.samples }),
    ...(whole.latency > 0 ? [] : [countColumn<SampledData>("Share", (row) => row.self,
      { total: profile.total_weight, format: (part) => percent(part, profile.total_weight) })]),
    ...accessColumns(profile), textColumn("Kind", (row) => row.kind), textColumn("Module", (row) => baseName(row.module)),
    { title: "Size", value: (row) => row.bytes, format: bytes, missing: "-" },
    { title: "Process", value: (row) => row.pid, format: String, missing: "-" },
  ], rows, { listing: new Listing("sampled-data", rows, (row) => row.name, dataName), details })];
});

const contentionColumns: Column<Contention>[] = [
  countColumn("HITM", (row) => row.hitm),
  { title: "Mean cycles", value: (row) => meanOf(row.latency, row.hitm), format: rounded, missing: "-" },
  countColumn("Stores", (row) => row.stores), { title: "Threads", value: (row) => row.threads },
];

function accessesOf(line: ContendedLine): Child[] {
  type Access = ContendedLine["accesses"][number];
  return [innerTable<Access>("accesses to the cache line", [
    textColumn("Data", (row) => `${shortName(row.object)}+${row.object_offset}`),
    { title: "Byte", value: (row) => row.offset },
    textColumn("Function", (row) => row.function, (row) => sampledFunctions.linkTo(row.function)),
    textColumn("Line", (row) => (row.line > 0 ? lineName(row) : null)), ...contentionColumns,
  ], line.accesses)];
}

const cacheLines = profileSection("contended-lines", "Contended cache lines", ({ cache_lines: rows }) => (!rows ? null : [
  table<ContendedLine>("contended cache lines", [
    textColumn("Cache line", (row) => row.address),
    textColumn("Data", (row) => [...new Set(row.accesses.map(({ object }) => shortName(object)))].join(", ")),
    { title: "Process", value: (row) => row.pid, format: String, missing: "-" }, ...contentionColumns,
  ], rows, { listing: new Listing("contended-lines", rows, (row) => row.address), details: accessesOf }),
  hint("A HITM took the line from another core's cache. A line opens to its bytes. If the threads use different ones, " +
    "that is false sharing: move those bytes apart."),
]));

export const accessSections = [accesses, data, cacheLines];
