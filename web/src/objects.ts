// The data objects of a memory report.
import { type Column, textColumn } from "./columns";
import { accessesOf, costColumns, leadWithCost, lineUse, partColumns } from "./costs";
import { type Child, facts } from "./dom";
import { link } from "./history";
import { dataObjects, lineName, memoryFunctions, objectName, placeLink, sourceLink, typeLink } from "./links";
import type { Causes, Cost, Memory, ObjectRow, Place } from "./memory-data";
import { memorySection } from "./report";
import { innerTable, table } from "./table";
import { bytes, counted, exact, placeName } from "./words";

function causesInWords({ cold, capacity, conflict, coherence, unclassified }: Causes): string {
  return `${exact(cold)} cold, ${exact(capacity)} capacity, ${exact(conflict)} conflict` +
    (coherence ? `, ${exact(coherence)} coherence` : "") + (unclassified ? `, ${exact(unclassified)} unclassified` : "");
}

function objectDetails(row: ObjectRow, memory: Memory): Child[] {
  const whole = memory.processes_in_words ? "summed over the processes" : "in all";
  return [
    facts([
      ["Whole name", row.name !== objectName(row) && row.name], ["Variable", row.variable], accessesOf(row),
      ["Allocated", row.allocations ? `${counted(row.allocations, "time")}, ${bytes(row.bytes)} ${whole}` : null],
      [row.kind === "heap" ? "Allocated at" : "Defined at",
        row.line > 0 && (sourceLink(row.file, row.line, lineName(row)) ?? lineName(row))],
      ...Object.entries(row.causes).map(([name, causes]): [string, Child] => [`${name} misses`, causesInWords(causes)]),
      ["By cache size", row.miss_curve && link("miss-curve", dataObjects.keyOf(row), "Show its miss curve")],
    ]),
    innerTable<Place & Cost>("lines that use the object", [
      textColumn("Used at", placeName, placeLink),
      textColumn("Function", (user) => user.function, (user) => memoryFunctions.linkTo(user.function, user.module)),
      ...partColumns(memory),
    ], row.lines),
  ];
}

export const objects = memorySection("objects", "Data", (memory) => {
  if (!memory.objects?.some(({ kind }) => kind !== "unknown")) return null;
  const size = (title: string, value: (row: ObjectRow) => number): Column<ObjectRow> => ({
    title, format: bytes, exact: (row) => counted(value(row), "byte"),
    value: (row) => (value(row) === 0 && row.footprint_lines > 0 ? null : value(row)),
  });
  const type = textColumn<ObjectRow>("Type", (row) => row.type ?? "", (row) => typeLink(row.type ?? ""));
  const isSum = Boolean(memory.processes_in_words);
  return [table("objects", leadWithCost<ObjectRow>(textColumn("Object", objectName), [
    ...(memory.objects.some((row) => row.type) ? [type] : []), textColumn("Kind", (row) => row.kind),
    size(isSum ? "Size in one process" : "Size", (row) => row.peak_bytes ?? row.bytes),
    size(isSum ? "Touched, summed" : "Touched", (row) => row.footprint_lines * memory.line_size), lineUse,
  ], costColumns(memory)), memory.objects, { listing: dataObjects, details: (row) => objectDetails(row, memory) })];
});
