// The columns that every table of a memory report shares.
import { type Column, countColumn, timeColumn } from "./columns";
import type { Cost, Memory, Metric } from "./memory-data";
import { exact, percent } from "./words";

const margin: Column<Cost> = {
  title: "Share of the bursts",
  value: (row) => row.stall_share ?? null,
  show: ({ stall_share: share = 0, stall_share_margin: points = 0 }) =>
    `${percent(share, 1)} ± ${Math.ceil(100 * points)} points`,
};

export const lineUse: Column<{ line_use: number | null }> =
  { title: "Line use", value: (row) => row.line_use, format: (share) => percent(share, 1), missing: "-" };

export const accessesOf = (row: { reads: number; writes: number }): [string, string] =>
  ["Accesses", exact(row.reads + row.writes)];

function metricColumns({ name, is_per_level: isPerLevel, is_time: isTime }: Metric, memory: Memory): Column<Cost>[] {
  const title = name.charAt(0).toUpperCase() + name.slice(1).replace(/_ns$/, "").replace(/_/g, " ");
  const column = isTime ? timeColumn<Cost> : countColumn<Cost>;
  const cell = (row: Cost): unknown => (row as unknown as Record<string, unknown>)[name];
  if (!isPerLevel) return [column(title, (row) => (cell(row) as number | undefined) ?? null, { adds: true })];
  return memory.caches.map(({ name: cache }) => column(`${cache} ${title.toLowerCase()}`,
    (row) => (cell(row) as Record<string, number> | undefined)?.[cache] ?? null, { adds: true }));
}

// With `hasFetches`, the rows are of code, and so have the misses of the instruction cache too.
export function costColumns(memory: Memory, hasFetches = false): Column<Cost>[] {
  const caches = [...memory.caches, ...(hasFetches && memory.instruction_cache ? [memory.instruction_cache] : [])];
  return [
    ...(memory.time ? [timeColumn<Cost>("Stall", (row) => row.stall_ns ?? 0, { total: memory.time.stall_ns })] : []),
    ...(memory.time && memory.bursts ? [margin] : []),
    { title: "Reads", value: (row) => row.reads, total: memory.reads },
    { title: "Writes", value: (row) => row.writes, total: memory.writes },
    ...caches.map(({ name, misses }) =>
      ({ title: `${name} misses`, value: (row: Cost) => row.misses[name] ?? 0, total: misses })),
    { title: "TLB misses", value: (row) => row.tlb_misses, total: memory.tlb.misses },
    ...(memory.metrics ?? []).filter(({ name }) => name !== "stall_ns").flatMap((metric) => metricColumns(metric, memory)),
  ];
}

// The first cost follows the name at once, so that a narrow screen shows both.
export function leadWithCost<Row>(name: Column<Row>, about: Column<Row>[], costs: Column<Row>[]): Column<Row>[] {
  return [name, ...costs.slice(0, 1), ...about, ...costs.slice(1)];
}

// For rows that are parts of another row, and so do not add up to the run's totals.
export function partColumns(memory: Memory, hasFetches = false): Column<Cost>[] {
  return costColumns(memory, hasFetches).map((column) => ({ ...column, total: undefined, adds: column !== margin }));
}
