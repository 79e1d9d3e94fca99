import type { Cost, Memory, Metric } from "./data";
import { button, html } from "./dom";
import { duration, exact } from "./words";

const FIRST_ROWS = 12;

export interface Column<Row> {
  title: string;
  value(row: Row): string | number; // what it sorts and filters by
  show?(row: Row): Node | string;
  total?: number; // a bar shows each row's share of it, and the last row what the others leave
  isTime?: boolean; // in nanoseconds
}

const margin: Column<Cost> = {
  title: "Margin",
  value: (row) => row.stall_share_margin ?? -1,
  show: ({ stall_share_margin: share }) => (share === undefined ? "-" : `± ${Math.ceil(100 * share)} points`),
};

export function costColumns(memory: Memory): Column<Cost>[] {
  return [
    ...(memory.time
      ? [{ title: "Stall", value: (row: Cost) => row.stall_ns ?? 0, total: memory.time.stall_ns, isTime: true }] : []),
    ...(memory.time && memory.bursts ? [margin] : []),
    { title: "Reads", value: (row) => row.reads, total: memory.reads },
    { title: "Writes", value: (row) => row.writes, total: memory.writes },
    ...[...memory.caches, ...(memory.instruction_cache ? [memory.instruction_cache] : [])].map(({ name, misses }) =>
      ({ title: `${name} misses`, value: (row: Cost) => row.misses[name] ?? 0, total: misses })),
    { title: "TLB misses", value: (row) => row.tlb_misses, total: memory.tlb.misses },
    ...(memory.metrics ?? []).filter(({ name }) => name !== "stall_ns")
      .flatMap((metric) => metricColumns(metric, memory)),
  ];
}

function metricColumns({ name, is_per_level: isPerLevel, is_time: isTime }: Metric, memory: Memory): Column<Cost>[] {
  const title = name.replace(/_ns$/, "").replace(/_/g, " ") + (isTime ? ", ns" : "");
  const cell = (row: Cost): unknown => (row as unknown as Record<string, unknown>)[name];
  if (!isPerLevel) return [{ title, value: (row) => (cell(row) as number | undefined) ?? 0 }];
  return memory.caches.map(({ name: cache }) =>
    ({ title: `${cache} ${title}`, value: (row) => (cell(row) as Record<string, number> | undefined)?.[cache] ?? 0 }));
}

export function numberCell(value: number, total = 0, isTime = false): HTMLElement {
  const cell = html("td", { class: "number" }, isTime ? duration(value) : exact(value));
  if (isTime) cell.title = `${exact(value)} ns`;
  if (total > 0) cell.style.setProperty("--share", `${(100 * value) / total}%`);
  return cell;
}

function cellOf<Row>(column: Column<Row>, row: Row): HTMLElement {
  const value = column.value(row);
  if (typeof value === "string") return html("td", { class: "name", title: value }, column.show?.(row) ?? value);
  if (column.show) return html("td", { class: "number" }, column.show(row));
  return numberCell(value, column.total, column.isTime);
}

function restRow<Row>(columns: Column<Row>[], shown: Row[]): HTMLElement | null {
  const rests = columns.map((column) =>
    (column.total ?? 0) - (column.total ? shown.reduce((sum, row) => sum + Number(column.value(row)), 0) : 0));
  if (rests.every((rest) => rest === 0)) return null;
  return html("tr", { class: "rest" }, ...columns.map(({ total, isTime }, i) =>
    total === undefined ? html("td", {}, i === 0 && "All others") : numberCell(rests[i] ?? 0, total, isTime)));
}

// Sortable by any column. A long one can be filtered, and starts short.
export function table<Row>(label: string, columns: Column<Row>[], rows: Row[]): HTMLElement {
  let sorted = rows;
  let most = FIRST_ROWS;
  const body = html("tbody");
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${label}` });
  const more = button("Show more", () => {
    most *= 4;
    draw();
  });

  function draw(): void {
    const text = filter.value.toLowerCase();
    const matches = (row: Row) => columns.some((column) => {
      const value = column.value(row);
      return typeof value === "string" && value.toLowerCase().includes(text);
    });
    const wanted = text ? sorted.filter(matches) : sorted;
    const shown = wanted.slice(0, most);
    body.replaceChildren(...shown.map((row) => html("tr", {}, ...columns.map((column) => cellOf(column, row)))),
      restRow(columns, shown) ?? "");
    more.disabled = shown.length === wanted.length;
  }

  const headings = columns.map((column) => {
    const isNumber = rows[0] !== undefined && typeof column.value(rows[0]) === "number";
    const heading = html("th", { scope: "col", class: isNumber ? "number" : "" }, button(column.title, () => {
      const order = heading.getAttribute("aria-sort");
      const descends = order ? order === "ascending" : isNumber;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
      sorted = [...rows].sort((a, b) => {
        const [left, right] = [column.value(a), column.value(b)];
        return (left < right ? -1 : left > right ? 1 : 0) * (descends ? -1 : 1);
      });
      draw();
    }));
    return heading;
  });
  filter.oninput = draw;
  draw();
  const grid = html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, ...headings)), body);
  return html("div", {}, html("div", { class: "scroll" }, grid),
    rows.length > FIRST_ROWS && html("div", { class: "controls" }, filter, more));
}
