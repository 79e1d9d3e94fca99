// Each type's fields, drawn against cache lines; and what another layout would give.
import { type Column, textColumn, timeColumn } from "./columns";
import { partColumns } from "./costs";
import { controls, cutNote, facts, hint, html, labelled, select } from "./dom";
import { register, step } from "./history";
import { dataTypes, objectLink } from "./links";
import type { FieldRow, Memory, TypeRow, WhatIf } from "./memory-data";
import { shortName } from "./names";
import { memorySection } from "./report";
import { table } from "./table";
import { counted, duration, exact } from "./words";

const OBJECTS_LISTED = 20;
const MOST_DRAWN_LINES = 32;

// A field that is longer than a cache line is drawn in each line where another field starts or ends.
function drawing(type: TypeRow, lineSize: number): HTMLElement {
  const edges = type.fields.flatMap(({ offset, size }) => [offset, offset + Math.max(size, 1) - 1]);
  const numbers = [...new Set(edges.map((offset) => Math.floor(offset / lineSize)))];
  const most = Math.max(1, ...type.fields.map((field) => field.stall_ns ?? 0));
  const cell = (field: FieldRow, start: number): HTMLElement | null => {
    const [from, to] = [Math.max(field.offset, start), Math.min(field.offset + field.size, start + lineSize)];
    if (from >= to) return null;
    const box = html("span", { title: `${field.name}: ${duration(field.stall_ns ?? 0)} of stall` }, field.name);
    box.style.left = `${(100 * (from - start)) / lineSize}%`;
    box.style.width = `${(100 * (to - from)) / lineSize}%`;
    box.style.setProperty("--heat", `${(60 * (field.stall_ns ?? 0)) / most}%`);
    return box;
  };
  const line = (number: number): HTMLElement => {
    const bytes = html("div", { class: "bytes" }, ...type.fields.map((field) => cell(field, number * lineSize)));
    bytes.style.setProperty("--used", `${100 * Math.min(type.size / lineSize - number, 1)}%`);
    return html("div", { class: "cache-line" }, html("span", {}, `Line ${exact(number)}`), bytes);
  };
  const cut = numbers.length > MOST_DRAWN_LINES && cutNote(`Only the first ${MOST_DRAWN_LINES} of its lines are drawn.`);
  return html("div", { role: "img", "aria-label": `The layout of ${shortName(type.name)}` },
    ...numbers.slice(0, MOST_DRAWN_LINES).map(line), cut);
}

// The fields, with a row for each hole between them and for the padding after them.
function withUnusedBytes({ fields, size }: TypeRow): (FieldRow & { isUnused?: boolean })[] {
  if (fields.rest) return fields;
  const unused = (name: string, offset: number, end: number) => (end <= offset ? []
    : [{ name, offset, size: end - offset, isUnused: true, reads: 0, writes: 0, misses: {}, tlb_misses: 0 }]);
  const endOf = (field?: FieldRow) => (field ? field.offset + field.size : 0);
  return [...fields.flatMap((field, i) => [...unused("(hole)", endOf(fields[i - 1]), field.offset), field]),
    ...unused("(padding)", endOf(fields.at(-1)), size)];
}

function layout(type: TypeRow, memory: Memory): HTMLElement {
  type Row = FieldRow & { isUnused?: boolean };
  // An access to several fields counts in each, so the columns have no sums.
  const costs = partColumns(memory).map((column): Column<Row> =>
    ({ ...column, adds: false, missing: "-", value: (row) => (row.isUnused ? null : column.value(row)) }));
  const objects = type.objects.slice(0, OBJECTS_LISTED).flatMap((name, i) => [i > 0 && ", ", objectLink(name)]);
  return html("div", { tabindex: -1 },
    shortName(type.name) !== type.name && facts([["Whole name", type.name]]),
    hint(`${counted(type.size, "byte")}, of which ${exact(type.hole_bytes)} are in holes and ` +
      `${exact(type.padding_bytes)} are padding. It stalls for ${duration(type.stall_ns ?? 0)} in `, ...objects,
    type.objects.length > OBJECTS_LISTED && " and more objects",
    ". The drawing starts an element at a cache line, and colours each field by its stall."),
    drawing(type, memory.line_size),
    table<Row>("fields", [
      textColumn("Field", (row) => row.name),
      { title: "Offset", value: (row) => row.offset },
      { title: "Size", value: (row) => row.size },
      ...costs,
    ], withUnusedBytes(type)));
}

export const layouts = memorySection("types", "Types", (memory) => {
  const { types } = memory;
  if (!types?.length) return null;
  const shown = html("div");
  const built: HTMLElement[] = [];
  const chooser = select(types.map((type) => dataTypes.keyOf(type)), (index) => {
    show(index);
    step(chooser, chooser.value);
  });

  function show(index: number): HTMLElement | undefined {
    const type = types?.[index];
    if (!type) return undefined;
    chooser.selectedIndex = index;
    shown.replaceChildren((built[index] ??= layout(type, memory)));
    return built[index];
  }

  show(0);
  register({ save: () => chooser.selectedIndex, restore: show,
    visit: (key) => show(types.findIndex((type) => type === dataTypes.find(key))) }, "types");
  return [controls(labelled("Type", chooser)), shown,
    ...(types.rest ? [cutNote(`${counted(types.rest.rows_left_out, "more type")} did not fit in the page.`)] : [])];
});

export const whatIfs = memorySection("what-if", "What if", (memory) => {
  if (!memory.what_if) return null;
  const recorded: WhatIf = {
    change: "As recorded", stall_ns: memory.time?.stall_ns ?? 0, doubt: null,
    misses: Object.fromEntries(memory.caches.map(({ name, misses }) => [name, misses])),
  };
  const compared = (column: Column<WhatIf>): Column<WhatIf> => ({ ...column, show(row) {
    const [now, before] = [Number(column.value(row)), Number(column.value(recorded))];
    const change = row === recorded || before === 0
      ? "" : ` (${now < before ? "" : "+"}${(100 * (now / before - 1)).toFixed(0)}%)`;
    return (column.format ?? exact)(now) + change;
  } });
  const columns: Column<WhatIf>[] = [
    textColumn("Change", (row) => row.change),
    compared(timeColumn("Stall", (row) => row.stall_ns)),
    ...memory.caches.map(({ name }) => compared({ title: `${name} misses`, value: (row) => row.misses[name] ?? 0 })),
  ];
  return [table("changes", columns, [recorded, ...memory.what_if]),
    ...memory.what_if.flatMap(({ change, doubt }) => (doubt ? [hint(`${change}. ${doubt}`)] : []))];
});
