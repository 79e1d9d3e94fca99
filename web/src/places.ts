// The tables of who pays: objects, functions, lines and instructions.
import { type Cost, type FunctionRow, type InstructionRow, type LineRow, type Memory, memorySection,
  type ObjectRow, type Place, type Report } from "./data";
import { hint, html } from "./dom";
import { sourceLink } from "./source";
import { type Column, costColumns, table } from "./table";
import { baseName, bytes, counted, duration, exact, functionName, percent, placeName } from "./words";

const lineUse: Column<{ line_use: number | null }> = {
  title: "Line use",
  value: (row) => row.line_use ?? -1,
  show: (row) => (row.line_use === null ? "-" : percent(row.line_use, 1)),
};

function linked(report: Report, place: Place): Node | string {
  return sourceLink(report, place.file, place.line, placeName(place)) ?? placeName(place);
}

function objectDetails(row: ObjectRow, memory: Memory, report: Report): HTMLElement {
  const level = memory.caches[0]?.name ?? "";
  const causes = Object.entries(row.causes).map(([name, { cold, capacity, conflict, coherence, unclassified }]) =>
    `${name} misses: ${exact(cold)} cold, ${exact(capacity)} capacity, ${exact(conflict)} conflict` +
    (coherence ? `, ${exact(coherence)} coherence` : "") + (unclassified ? `, ${exact(unclassified)} unclassified` : ""));
  const whole = memory.processes > 1 ? "summed over the processes" : "in all";
  const sizes = row.allocations ? [`${counted(row.allocations, "allocation")}, ${bytes(row.bytes)} ${whole}`] : [];
  return html("details", {}, html("summary", {}, row.name), html("ul", {},
    ...[...sizes, ...causes].map((text) => html("li", {}, text)),
    ...row.lines.map((user) => html("li", {}, linked(report, user),
      `: ${duration(user.stall_ns ?? 0)} of stall, ${exact(user.reads + user.writes)} accesses, ` +
      `${exact(user.misses[level] ?? 0)} ${level} misses`))));
}

export const objects = memorySection("objects", "Data", (memory, report) => {
  if (!memory.objects?.some(({ kind }) => kind !== "unknown")) return null;
  const size = (title: string, value: (row: ObjectRow) => number): Column<ObjectRow> =>
    ({ title, value, show: (row) => bytes(value(row)) });
  const naming: Column<ObjectRow>[] = [
    { title: "Variable", value: (row) => row.variable ?? "" },
    { title: "Type", value: (row) => row.type ?? "", show: (row) => row.brief_type ?? "" },
  ];
  return [table<ObjectRow>("objects", [
    { title: "Object", value: (row) => row.name, show: (row) => objectDetails(row, memory, report) },
    ...(memory.objects.some(({ variable, type }) => variable ?? type) ? naming : []),
    { title: "Kind", value: (row) => row.kind },
    size(memory.processes > 1 ? "Size in one process" : "Size", (row) => row.peak_bytes ?? row.bytes),
    size(memory.processes > 1 ? "Touched, summed" : "Touched", (row) => row.footprint_lines * memory.line_size),
    lineUse, ...costColumns(memory),
  ], memory.objects)];
});

export const functions = memorySection("functions", "Functions", (memory) => {
  if (!memory.functions.some(({ module }) => module)) return null;
  const level = memory.caches[0]?.name ?? "";
  const whole = memory.time?.predicted_ns;
  const predicted: Column<FunctionRow>[] =
    whole ? [{ title: "Predicted time", value: (row) => row.predicted_ns ?? 0, total: whole, isTime: true }] : [];
  const inclusive: Column<FunctionRow>[] = [
    { title: "Stall with callees", value: (row) => row.inclusive?.stall_ns ?? 0, isTime: true },
    { title: `${level} with callees`, value: (row) => row.inclusive?.misses[level] ?? 0 },
  ];
  return [table<FunctionRow>("functions", [
    { title: "Function", value: (row) => (row.name === "[unknown]" ? "[no symbol]" : row.name) },
    { title: "Module", value: (row) => baseName(row.module) },
    ...costColumns(memory), ...predicted, ...(memory.flame ? inclusive : []),
  ], memory.functions)];
});

function functionOfLine(row: LineRow): Node | string {
  const name = row.line > 0 ? functionName(row.function, "") : "";
  if (!row.library?.length) return name;
  return html("details", {}, html("summary", {}, `${name}, in ${row.library[0]?.brief_name}`), html("ul", {},
    ...row.library.map((part) => html("li", { title: part.function },
      `${part.brief_name}: ${duration(part.stall_ns ?? 0)} of stall, ${exact(part.reads + part.writes)} accesses`))));
}

export const lines = memorySection("lines", "Lines", (memory, report) => {
  if (!memory.lines.some(({ line }) => line > 0)) return null;
  return [table<LineRow>("lines", [
    { title: "Line", value: (row) => `${row.file}:${row.line}`,
      show: (row) => (row.line > 0 ? linked(report, { ...row, module: "" }) : "[no line information]") },
    { title: "Function", value: (row) => (row.line > 0 ? functionName(row.function, "") : ""),
      show: functionOfLine },
    ...costColumns(memory),
  ], memory.lines)];
});

function patternOf({ pattern, stride_bytes: stride }: InstructionRow): string {
  return stride === undefined ? pattern : `strided by ${stride < 0 ? "-" : ""}${bytes(Math.abs(stride))}`;
}

export const instructions = memorySection("instructions", "Instructions", (memory, report) => {
  if (memory.hot_instructions?.some(({ offset }) => offset)) {
    return [hint("The hot ones, each with how it walks each object."), table<InstructionRow>("instructions", [
      { title: "Place", value: placeName, show: (row) => linked(report, row) },
      { title: "Object", value: (row) => row.object },
      { title: "Pattern", value: patternOf },
      lineUse, ...costColumns(memory).filter(({ title }) => title !== "TLB misses"),
    ], memory.hot_instructions)];
  }
  if (!memory.instruction_addresses) return null;
  return [table<Cost & { address: string }>("instructions",
    [{ title: "Address", value: (row) => row.address }, ...costColumns(memory)],
    memory.instruction_addresses)];
});
