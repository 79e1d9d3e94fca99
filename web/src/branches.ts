// What a branch trace comes to.
import type { Branches, FlowPlace, Section } from "./data";
import { hint, html } from "./dom";
import { type Column, table } from "./table";
import { exact, percent } from "./words";

function section(id: string, title: string, build: (branches: Branches) => Node[] | null): Section {
  return { id, title, build: ({ branches }) => (branches ? build(branches) : null) };
}

const placeColumns: Column<FlowPlace>[] = [
  { title: "Function",
    value: (row) => (row.offset === null ? `${row.function} at ${row.address}` : `${row.function}+${row.offset}`) },
  { title: "Line", value: (row) => (row.file ? `${row.file.split("/").pop()}:${row.line}` : "") },
];

const overview = section("branches", "Branch trace", (branches) => {
  const figures: [number, string][] = [
    [branches.instructions, "instructions"], [branches.calls, "calls"],
    [branches.conditional_branches, "conditional branches"], [branches.errors, "places where the flow is lost"],
  ];
  const packets = Object.entries(branches.packets ?? {}).filter(([, count]) => count > 0)
    .map(([name, count]) => `${exact(count)} ${name}`);
  return [
    html("div", { class: "figures" },
      ...figures.map(([value, what]) => html("p", {}, html("b", {}, exact(value)), " ", what))),
    ...(branches.functions.length > 0 ? [table("traced functions", [
      { title: "Function", value: (row) => row.name },
      { title: "Module", value: (row) => row.module.split("/").pop() ?? "" },
      { title: "Calls", value: (row) => row.calls },
      { title: "Instructions", value: (row) => row.instructions, total: branches.instructions },
      { title: "With callees", value: (row) => row.total_instructions },
    ], branches.functions)] : []),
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
  hint("Machine code does not say whether a last test is a trip, so the source's count may differ by one."),
]));

const unpredictable = section("unpredictable", "Least predictable branches", (all) => (!all.unpredictable[0] ? null : [
  table<Branches["unpredictable"][number]>("branches", [
    ...placeColumns,
    { title: "Runs", value: (row) => row.executions },
    { title: "Taken", value: (row) => row.taken / row.executions,
      show: (row) => (row.is_indirect ? "indirect" : percent(row.taken, row.executions)) },
    { title: "Mispredicted", value: (row) => row.modelled_mispredictions, total: all.modelled_mispredictions },
  ], all.unpredictable),
  hint("Mispredictions are those of a small model, not of any processor."),
]));

export const branchSections = [overview, loops, unpredictable];
