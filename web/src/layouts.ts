// Each type's fields, drawn against cache lines; and what another layout would give.
import { type FieldRow, type Memory, memorySection, type TypeRow, type WhatIf } from "./data";
import { choice, hint, html } from "./dom";
import { type Column, costColumns, table } from "./table";
import { counted, duration, exact } from "./words";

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
  const cut = numbers.length > MOST_DRAWN_LINES && hint(`Only the first ${MOST_DRAWN_LINES} of its lines are drawn.`);
  return html("div", { role: "img", "aria-label": `The layout of ${type.brief_name}` },
    ...numbers.slice(0, MOST_DRAWN_LINES).map(line), cut);
}

function layout(type: TypeRow, memory: Memory): HTMLElement[] {
  // An access to several fields counts in each, so the columns have no totals.
  const costs = costColumns(memory).map((column) => ({ ...column, total: undefined }));
  return [
    hint(`${counted(type.size, "byte")}, of which ${exact(type.hole_bytes)} are in holes and ` +
      `${exact(type.padding_bytes)} are padding. It stalls for ${duration(type.stall_ns ?? 0)} in ` +
      `${type.objects.join(", ")}. The drawing starts an element at a cache line, and colours each field by its stall.`),
    drawing(type, memory.line_size),
    table<FieldRow>("fields", [
      { title: "Field", value: (row) => row.name },
      { title: "Offset", value: (row) => row.offset },
      { title: "Size", value: (row) => row.size },
      ...costs,
    ], type.fields),
  ];
}

export const layouts = memorySection("types", "Types", (memory) => {
  const types = memory.types ?? [];
  if (types.length === 0) return null;
  const shown = html("div");
  const show = (index: number): void => shown.replaceChildren(...(types[index] ? layout(types[index], memory) : []));
  show(0);
  return [html("div", { class: "controls" }, choice("Type", types.map((type) => type.brief_name), show)), shown];
});

export const whatIfs = memorySection("what-if", "What if", (memory) => {
  if (!memory.what_if) return null;
  const recorded: WhatIf = {
    change: "As recorded", stall_ns: memory.time?.stall_ns ?? 0, doubt: null,
    misses: Object.fromEntries(memory.caches.map(({ name, misses }) => [name, misses])),
  };
  const columns: Column<WhatIf>[] = [
    { title: "Change", value: (row) => row.change },
    { title: "Stall", value: (row) => row.stall_ns, isTime: true },
    ...memory.caches.map(({ name }) => ({ title: `${name} misses`, value: (row: WhatIf) => row.misses[name] ?? 0 })),
  ];
  return [table("changes", columns, [recorded, ...memory.what_if]),
    ...memory.what_if.flatMap(({ change, doubt }) => (doubt ? [hint(`${change}. ${doubt}`)] : []))];
});
