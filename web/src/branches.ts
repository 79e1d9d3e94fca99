// What a branch trace comes to.
import { type Column, countColumn, textColumn } from "./columns";
import type { Branches, FlowFunction, FlowPlace, Section } from "./data";
import { figures, hint } from "./dom";
import { flowFunctions, lineName } from "./links";
import { shortName } from "./names";
import { countOf } from "./report";
import { table } from "./table";
import { baseName, exact, functionName, percent } from "./words";

function section(id: string, title: string, build: (branches: Branches) => Node[] | null): Section {
  return { id, title, build: ({ branches }) => (branches ? build(branches) : null) };
}

const offsetOf = (row: FlowPlace): string => (row.offset === null ? ` at ${row.address}` : `+${row.offset}`);
const placeColumns: Column<FlowPlace>[] = [
  textColumn("Function", (row) => row.function + offsetOf(row),
    (row) => flowFunctions.link(flowFunctions.rowOf(row.function), shortName(row.function) + offsetOf(row))),
  textColumn("Line", (row) => (row.file ? lineName(row) : "")),
];

const overview = section("branches", "Branch trace", (branches) => {
  const packets = Object.entries(branches.packets ?? {}).filter(([, count]) => count > 0)
    .map(([name, count]) => `${exact(count)} ${name}`);
  const threads = countOf(branches.threads);
  return [
    figures([[exact(branches.instructions), "instructions"], [exact(branches.calls), "calls"],
      [exact(branches.conditional_branches), "conditional branches"], [exact(threads), threads === 1 ? "thread" : "threads"],
      [exact(branches.errors), branches.errors === 1 ? "place where the flow is lost" : "places where the flow is lost"]]),
    ...(branches.functions.length > 0 ? [table<FlowFunction>("traced functions", [
      textColumn("Function", (row) => row.name, (row) => functionName(row.name, row.module)),
      textColumn("Module", (row) => baseName(row.module)),
      countColumn("Calls", (row) => row.calls),
      countColumn("Instructions", (row) => row.instructions, { total: branches.instructions }),
      { title: "With callees", value: (row) => row.total_instructions },
    ], branches.functions, { listing: flowFunctions })] : []),
    ...(packets.length > 0 ? [hint(`Intel PT packets: ${packets.join(", ")}.`)] : []),
  ];
});

const loops = section("loops", "Hot loops", (branches) => (branches.loops.length === 0 ? null : [
  table<Branches["loops"][number]>("loops", [
    ...placeColumns,
    { title: "Entered", value: (row) => row.entries },
    { title: "Trips each", value: (row) => Math.round((10 * row.trips) / Math.max(row.entries, 1)) / 10 },
    { title: "Instructions", value: (row) => row.instructions },
  ], branches.loops),
  hint("A loop's instructions include those of the loops inside it, but not those of its callees."),
  hint("Machine code does not say whether a last test is a trip, so the source's count may differ by 1."),
]));

const unpredictable = section("unpredictable", "Least predictable branches", (all) => (!all.unpredictable[0] ? null : [
  table<Branches["unpredictable"][number]>("branches", [
    ...placeColumns,
    { title: "Runs", value: (row) => row.executions },
    { title: "Taken", value: (row) => (row.is_indirect ? null : row.taken / row.executions), missing: "indirect",
      show: (row) => percent(row.taken, row.executions), exact: (row) => exact(row.taken) },
    countColumn("Mispredicted", (row) => row.modelled_mispredictions, { total: all.modelled_mispredictions }),
  ], all.unpredictable),
  hint("Mispredictions are those of a small model, not of any processor."),
]));

const threads = section("branch-threads", "Threads", (branches) => (countOf(branches.threads) < 2 ? null : [
  table<Branches["threads"][number]>("threads of the branch trace", [
    textColumn("Thread", (row) => row.name || "[unknown]"),
    { title: "Process", value: (row) => row.pid, format: String }, { title: "Id", value: (row) => row.tid, format: String },
    countColumn("Instructions", (row) => row.instructions, { total: branches.instructions }),
  ], branches.threads),
]));

export const branchSections = [overview, loops, unpredictable, threads];
