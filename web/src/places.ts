// The code of a memory report: functions, lines, instructions and call paths.
import { type Column, nameColumn, textColumn, timeColumn } from "./columns";
import { accessesOf, costColumns, leadWithCost, lineUse, partColumns } from "./costs";
import { type Child, facts, hint, html } from "./dom";
import { findKey, flameGraph } from "./flame";
import { link } from "./history";
import { costlyLines, lineName, memoryFunctions, objectLink, placeLink, sourceLink } from "./links";
import type { Cost, FunctionPart, FunctionRow, InstructionRow, LineRow, Memory } from "./memory-data";
import { shortName } from "./names";
import { countOf, memorySection } from "./report";
import { innerTable, table } from "./table";
import { baseName, bytes, functionName, placeName } from "./words";

const sourceOrName = (row: { file: string; line: number }): Node | string =>
  sourceLink(row.file, row.line, lineName(row)) ?? lineName(row);

function functionDetails(row: FunctionRow, memory: Memory): Child[] {
  const isOnlyOne = memoryFunctions.named(row.name).length === 1;
  const lines = memory.lines.flatMap((line) => {
    const part = (line.functions ?? [line]).find((one) => one.function === row.name);
    return part && line.line > 0 && isOnlyOne ? [{ ...part, file: line.file, line: line.line }] : [];
  });
  return [
    facts([accessesOf(row), ["File", row.file],
      ["Callers and callees",
        memory.flame && link("call-paths", findKey(functionName(row.name, row.module)), "Show its paths")]]),
    innerTable<Cost & { file: string; line: number }>("lines of the function",
      [textColumn(memory.time ? "Line, with the library code that it calls" : "Line", lineName, sourceOrName),
        ...partColumns(memory, true)], lines),
    lines.length > 0 && memory.lines.rest && hint("These are only its lines that fit in the page."),
  ];
}

export const functions = memorySection("functions", "Functions", (memory) => {
  if (!memory.functions.some(({ module }) => module)) return null;
  const level = memory.caches[0]?.name ?? "";
  const total = memory.time?.predicted_ns;
  const inclusive: Column<FunctionRow>[] = [
    timeColumn("Stall with callees", (row) => row.inclusive?.stall_ns ?? null),
    { title: `${level} with callees`, value: (row) => row.inclusive?.misses[level] ?? null },
  ];
  return [table<FunctionRow>("functions", [
    nameColumn("Function", (row) => (row.name === "[unknown]" ? "[no symbol]" : row.name)),
    ...costColumns(memory, true),
    ...(total ? [timeColumn<FunctionRow>("Predicted time", (row) => row.predicted_ns ?? null, { total })] : []),
    ...(memory.flame ? inclusive : []), textColumn("Module", (row) => baseName(row.module)),
  ], memory.functions, { listing: memoryFunctions, details: (row) => functionDetails(row, memory) })];
});

function functionOfLine(row: LineRow): Node | string {
  if (row.line === 0) return "";
  if (row.functions) {
    return `Sum of ${countOf(row.functions)}: ${row.functions.slice(0, 3).map((one) => shortName(one.function)).join(", ")}`;
  }
  const [library] = row.library ?? [];
  return html("span", {}, memoryFunctions.linkTo(row.function),
    library && 2 * (library.stall_ns ?? 0) > (row.stall_ns ?? 0) && `, mostly in ${shortName(library.function)}`);
}

function lineDetails(row: LineRow, memory: Memory): Child[] {
  const columns = (title: string): Column<FunctionPart>[] =>
    [textColumn(title, (part) => part.function, (part) => memoryFunctions.linkTo(part.function)),
      ...partColumns(memory, true)];
  const details = (part: FunctionPart) => [facts([accessesOf(part)])];
  return [
    facts([accessesOf(row)]),
    innerTable("functions that the line is compiled into", columns("Compiled into"), row.functions, details),
    innerTable("library code that the line is charged for", columns("Of that, in library code"), row.library, details),
  ];
}

export const lines = memorySection("lines", "Lines", (memory) => {
  if (!memory.lines.some(({ line }) => line > 0)) return null;
  const noLine = (row: LineRow) => (row.file === "[unknown]" ? "[no line information]" : `${baseName(row.file)}, no line`);
  const functionNames = (row: LineRow) =>
    (row.line > 0 ? (row.functions ?? [row]).map((part) => part.function).join("; ") : "");
  return [table("lines", leadWithCost<LineRow>(
    textColumn("Line", (row) => `${row.file}:${row.line}`, (row) => (row.line > 0 ? sourceOrName(row) : noLine(row))),
    [textColumn("Function", functionNames, functionOfLine)], costColumns(memory, true),
  ), memory.lines, { listing: costlyLines, details: (row) => lineDetails(row, memory) })];
});

function patternOf({ pattern, stride_bytes: stride }: InstructionRow): string {
  return stride === undefined ? pattern : `strided by ${stride < 0 ? "-" : ""}${bytes(Math.abs(stride))}`;
}

export const instructions = memorySection("instructions", "Instructions", (memory) => {
  const details = (row: Cost) => [facts([accessesOf(row)])];
  const hot = memory.hot_instructions?.some(({ offset, module }) => offset && module) && [
    hint("The hot ones, each with how it walks each object. The last row also has all that are not hot."),
    table("instructions", leadWithCost<InstructionRow>(textColumn("Place", placeName, placeLink), [
      textColumn("Object", (row) => row.object, (row) => objectLink(row.object)), textColumn("Pattern", patternOf), lineUse,
    ], costColumns(memory).map((column) => ({ ...column, adds: false }))), memory.hot_instructions,
      { details: (row) => [facts([accessesOf(row), ["Function", row.function], ["Offset", row.offset]])] }),
  ];
  if (hot) return hot;
  if (!memory.instruction_addresses) return null;
  const patternsAt = (address: string) =>
    (memory.hot_instructions ?? []).filter(({ offset }) => offset === address).map(patternOf).join(", ");
  return [table<Cost & { address: string }>("instructions", [
    textColumn("Address", (row) => (row.address === "0x0" ? "[unknown]" : row.address)),
    ...(memory.hot_instructions?.length
      ? [textColumn<{ address: string }>("Pattern", (row) => patternsAt(row.address))] : []),
    ...costColumns(memory),
  ], memory.instruction_addresses, { details })];
});

export const callPaths =
  memorySection("call-paths", "Call paths", ({ flame, caches }) => (!flame?.paths.depths.length ? null : [
  ...flameGraph("call-paths", flame, {
    metrics: [{ name: "stall", isTime: true }, ...caches.map(({ name }) => ({ name: `${name} misses`, isTime: false })),
      { name: "accesses", isTime: false }],
    rowLink: ({ name, module, file }, text) => memoryFunctions.link(memoryFunctions.rowOf(name, module, file), text),
  }),
  hint("A path that has under 0.01% of every count is not kept. It still counts in its caller, and in a search."),
]));
