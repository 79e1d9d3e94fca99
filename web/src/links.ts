// The addresses of the things that several sections mention. A thing that the page does not hold stays plain text.
import type { Rows } from "./data";
import { link } from "./history";
import type { ObjectRow, Place } from "./memory-data";
import { shortName } from "./names";
import { report } from "./report";
import type { Moment } from "./timeline-data";
import { baseName, functionName, placeName } from "./words";

function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}

function grouped<Row>(rows: Row[], keyOf: (row: Row) => string): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    if (!groups.get(keyOf(row))?.push(row)) groups.set(keyOf(row), [row]);
  }
  return groups;
}

// The rows of one section, each with an address. Rows of one label get "~2", "~3" and so on.
export class Listing<Row> {
  private readonly byName = once(() => grouped(this.rows, this.nameOf));
  private readonly byLabel = once(() => grouped(this.rows, this.labelOf));

  constructor(
    readonly section: string, readonly rows: Rows<Row>, private readonly nameOf: (row: Row) => string,
    private readonly labelOf = (row: Row) => shortName(nameOf(row)),
  ) {}

  keyOf(row: Row): string {
    const label = this.labelOf(row);
    const earlier = this.byLabel().get(label)?.indexOf(row) ?? 0;
    return earlier > 0 ? `${label}~${earlier + 1}` : label;
  }

  find(key: string): Row | undefined {
    const [, label = "", number = ""] = /^(.*)~(\d+)$/s.exec(key) ?? [];
    return this.byLabel().get(key)?.[0] ?? this.byLabel().get(label)?.[Number(number) - 1];
  }

  named(name: string): Row[] {
    return this.byName().get(name) ?? [];
  }

  link(row: Row | undefined, text: string): Node | string {
    return row === undefined ? text : link(this.section, this.keyOf(row), text);
  }
}

interface Code {
  name: string;
  module: string;
  file?: string;
}

export class FunctionListing<Row extends Code> extends Listing<Row> {
  constructor(section: string, rows: Rows<Row> = []) {
    super(section, rows, (row) => row.name, (row) => functionName(row.name, row.module));
  }

  // A name that several rows have leads nowhere, unless the module and the file tell which is meant.
  rowOf(name: string, module?: string, file?: string): Row | undefined {
    const rows = this.named(name).filter((row) => (module ?? row.module) === row.module && (file ?? row.file) === row.file);
    return rows.length === 1 ? rows[0] : undefined;
  }

  linkTo(name: string, module?: string): Node | string {
    return this.link(this.rowOf(name, module), functionName(name, module ?? ""));
  }
}

export const lineName = (row: { file: string; line: number }): string => `${baseName(row.file)}:${row.line}`;

function briefObjectName(row: ObjectRow): string {
  if (row.kind === "global") return shortName(row.name);
  if (row.kind === "mapping") return baseName(row.name);
  return row.kind === "heap" && row.variable && row.line > 0 ? `${row.variable} (${lineName(row)})` : row.name;
}

const objectsByBriefName = once(() => grouped(report.memory?.objects ?? [], briefObjectName));

// The brief name. If other objects have it too, the type tells them apart, or else the whole name does.
export function objectName(row: ObjectRow): string {
  const brief = briefObjectName(row);
  const others = objectsByBriefName().get(brief)?.filter(({ name }) => name !== row.name) ?? [];
  if (others.length === 0) return brief;
  return row.type && others.every(({ type }) => type !== row.type) ? `${brief} ${shortName(row.type)}` : row.name;
}

export const memoryFunctions = new FunctionListing("functions", report.memory?.functions);
export const sampledFunctions = new FunctionListing("sampled-functions", report.profile?.functions);
export const flowFunctions = new FunctionListing("branches", report.branches?.functions);
export const dataObjects = new Listing("objects", report.memory?.objects ?? [], (row) => row.name, objectName);
export const dataTypes = new Listing("types", report.memory?.types ?? [], (row) => row.name);
export const costlyLines = new Listing("lines", report.memory?.lines ?? [], (row) => `${row.file}:${row.line}`, lineName);
export const sourceFiles = new Listing("source", report.sources, (row) => row.file, (row) => baseName(row.file));
export const costlyWaits = new Listing("waits", report.timeline?.waits ?? [], (row) => row.label, (row) => row.label);
export const idleWaits =
  new Listing("idle-waits", report.timeline?.idle_waits ?? [], (row) => row.label, (row) => row.label);

// Null if the page does not hold the wait of that number.
export function waitLink(number: number | null, text: string): Node | string | null {
  for (const listing of [costlyWaits, idleWaits]) {
    const row = listing.rows.find(({ wait }) => wait === number);
    if (row) return listing.link(row, text);
  }
  return null;
}

export function objectLabel(name: string): string {
  const [row] = dataObjects.named(name);
  return row ? objectName(row) : name;
}

export function objectLink(name: string): Node | string {
  const [row, twin] = dataObjects.named(name);
  return row && row.kind !== "unknown" ? dataObjects.link(twin ? undefined : row, objectName(row)) : name;
}

export const typeLink = (name: string): Node | string => dataTypes.link(dataTypes.named(name)[0], shortName(name));

// Null if the page does not hold that line's text.
export function sourceLink(file: string, line: number, text: string): HTMLElement | null {
  const [source] = sourceFiles.named(file);
  if (!source?.lines.some(([number]) => number === line)) return null;
  return link("source", `${sourceFiles.keyOf(source)}:${line}`, text);
}

// Leads to the place's source, or else to its row among the lines, or else to its function.
export function placeLink(place: Place): Node | string {
  const text = placeName(place);
  if (place.line === 0 && !place.module) return text;
  if (place.line === 0) return memoryFunctions.link(memoryFunctions.rowOf(place.function, place.module), text);
  return sourceLink(place.file, place.line, text) ??
    costlyLines.link(costlyLines.named(`${place.file}:${place.line}`)[0], text);
}

export function momentLink({ since_ns: start, length_ns: length, tid }: Moment, text: string): HTMLElement {
  return link("timeline", `${tid === null ? "" : `tid=${tid}&`}start=${start}&length=${length}`, text);
}
