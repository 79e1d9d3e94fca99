// A table that sorts by any column, and whose rows open. A long one starts short, and can be filtered.
import { cellOf, type Column, numberCell } from "./columns";
import type { Rows } from "./data";
import { button, type Child, controls, cutNote, facts, html, searchBox } from "./dom";
import { register, step, type View } from "./history";
import type { Listing } from "./links";
import { shortName } from "./names";
import { countOf } from "./report";
import { counted, exact } from "./words";

const FIRST_ROWS = 12;
const MOST_WHOLE_ROWS = 15; // A table of no more rows is not worth shortening.
const MOST_SURE_LETTERS = 12; // A narrow screen may cut a longer text.

interface Options<Row> {
  listing?: Listing<Row>; // gives each row an address
  details?(row: Row): Child[]; // what an opened row has besides its whole texts and exact figures
}

interface State {
  column: number; // to sort by, or -1
  descends: boolean;
  filter: string;
  most: number;
  open: number[]; // These and the next are indices of rows.
  pinned: number[]; // They are shown wherever the order and the filter put them, because a link led there.
}

class Table<Row> implements View<State> {
  readonly element: HTMLElement;
  private state: State = { column: -1, descends: false, filter: "", most: FIRST_ROWS, open: [], pinned: [] };
  private readonly body = html("tbody");
  private readonly status = html("span", { class: "hint", role: "status" });
  private readonly more = button("Show more", () => this.change({ most: this.state.most * 4 }));
  private readonly filter: HTMLInputElement;
  private readonly headings: HTMLElement[];
  // A row keeps its elements, so that the focus can return to them.
  private readonly lines = new Map<number, HTMLElement>();
  private readonly panels = new Map<number, HTMLElement>();

  constructor(
    label: string, private readonly columns: Column<Row>[], private readonly rows: Rows<Row>,
    private readonly options: Options<Row>,
  ) {
    if (rows.length <= MOST_WHOLE_ROWS) this.state.most = MOST_WHOLE_ROWS;
    this.headings = columns.map(({ title, isText }, column) => html("th", { scope: "col", class: isText ? "" : "number" },
      button(title, () =>
        this.change({ column, descends: this.state.column === column ? !this.state.descends : !isText }))));
    this.filter = searchBox(`Filter ${label}`, "Filter");
    this.filter.oninput = () => this.change({ filter: this.filter.value, pinned: [] }, "", true);
    const grid = html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, ...this.headings)), this.body);
    this.element = html("div", { class: "table" }, html("div", { class: "scroll" }, grid),
      rows.length > MOST_WHOLE_ROWS && controls(this.filter, this.more, this.status),
      rows.rest && cutNote(`The page holds ${exact(rows.length)} of ${counted(countOf(rows), "row")}: ` +
        "those that lead in any column. Sorting and filtering cannot find the others; a JSON report has them all."));
    this.draw();
  }

  save = (): State => this.state;

  restore(state: State): void {
    this.state = state;
    this.draw();
  }

  visit(key: string): HTMLElement | undefined {
    const row = this.options.listing?.find(key);
    if (row === undefined) return undefined;
    const index = this.rows.indexOf(row);
    const { open, pinned } = this.state;
    this.restore({ ...this.state, open: [...new Set([...open, index])], pinned: [...new Set([...pinned, index])] });
    return this.lines.get(index);
  }

  private change(part: Partial<State>, key = "", isGesture = false): void {
    const focused = document.activeElement;
    this.restore({ ...this.state, ...part });
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    step(this.element, key, isGesture);
  }

  private toggle(index: number, row: Row): void {
    const { open } = this.state;
    if (open.includes(index)) return this.change({ open: open.filter((other) => other !== index) });
    this.change({ open: [...open, index] }, this.options.listing?.keyOf(row));
  }

  private matches(row: Row, text: string): boolean {
    return this.columns.some((column) => {
      const value = column.isText ? String(column.value(row) ?? "") : "";
      return value.toLowerCase().includes(text) ||
        (/[<(…#·]/.test(text) && Boolean(column.show) && shortName(value).toLowerCase().includes(text));
    });
  }

  // What is unknown comes last in both directions.
  private sorted(): [number, Row][] {
    const entries = [...this.rows.entries()];
    const column = this.columns[this.state.column];
    if (!column) return entries;
    const values = this.rows.map((row) => column.value(row));
    const sign = this.state.descends ? -1 : 1;
    return entries.sort(([a], [b]) => {
      const [left = null, right = null] = [values[a], values[b]];
      if (left === null || right === null) return Number(left === null) - Number(right === null);
      return left < right ? -sign : left > right ? sign : 0;
    });
  }

  private draw(): void {
    const { column, descends, filter, most, open, pinned } = this.state;
    const text = filter.toLowerCase();
    let wanted = 0;
    const shown = this.sorted().filter(([index, row]) =>
      ((!text || this.matches(row, text)) && (++wanted <= most || open.includes(index))) || pinned.includes(index));
    const lines = document.createDocumentFragment();
    for (const [index, row] of shown) {
      const line = this.lineOf(index, row);
      line.querySelector("button")?.setAttribute("aria-expanded", String(open.includes(index)));
      lines.append(line, ...(open.includes(index) ? [this.panelOf(index, row)] : []));
    }
    this.body.replaceChildren(lines, this.restLine(new Set(shown.map(([, row]) => row))) ?? "");
    if (this.filter.value !== filter) this.filter.value = filter;
    this.more.setAttribute("aria-disabled", String(wanted <= most));
    this.status.textContent =
      `${exact(Math.min(wanted, most))} of ${text ? counted(wanted, "match", "matches") : counted(wanted, "row")}`;
    this.headings.forEach((heading, i) => (i === column
      ? heading.setAttribute("aria-sort", descends ? "descending" : "ascending") : heading.removeAttribute("aria-sort")));
  }

  private lineOf(index: number, row: Row): HTMLElement {
    const known = this.lines.get(index);
    if (known) return known;
    const [first = html("td"), ...cells] = this.columns.map((column) => cellOf(column, row));
    const opener = button("", () => this.toggle(index, row));
    opener.className = "opener";
    // A button cannot hold a link.
    if (first.querySelector("a")) opener.setAttribute("aria-label", `Open ${first.textContent}`);
    else opener.append(...first.childNodes);
    first.prepend(opener);
    const line = html("tr", { tabindex: -1 }, first, ...cells);
    this.lines.set(index, line);
    return line;
  }

  private panelOf(index: number, row: Row): HTMLElement {
    const known = this.panels.get(index);
    if (known) return known;
    const wholes = this.columns.map((column): [string, Child] => {
      const value = column.value(row);
      if (value === null) return [column.title, null];
      return [column.title, column.exact?.(row) ?? (typeof value === "string" && value.length > MOST_SURE_LETTERS && value)];
    });
    const parts = [wholes.some(([, value]) => value) && facts(wholes), ...(this.options.details?.(row) ?? [])];
    const panel = html("tr", { class: "details" }, html("td", { colspan: this.columns.length },
      html("div", {}, ...(parts.some(Boolean) ? parts : ["The row above is all that is known."]))));
    this.panels.set(index, panel);
    return panel;
  }

  private restLine(shown: Set<Row>): HTMLElement | null {
    const { rest } = this.rows;
    const hidden = this.rows.filter((row) => !shown.has(row));
    const sum = (column: Column<Row>, rows: Row[]) => rows.reduce((all, row) => all + Number(column.value(row)), 0);
    const sums = this.columns.map((column) => {
      if (column.total !== undefined) return column.total - sum(column, [...shown]);
      if (!column.adds || hidden.some((row) => column.value(row) === null)) return null;
      return sum(column, rest ? [...hidden, rest] : hidden);
    });
    const others = hidden.length + (rest?.rows_left_out ?? 0);
    if (others === 0 && sums.every((value) => !value)) return null;
    return html("tr", { class: "rest" }, ...this.columns.map((column, i) => {
      const value = sums[i] ?? null;
      if (i === 0) return html("td", {}, others > 0 ? counted(others, "other") : "Elsewhere");
      return value === null ? html("td") : numberCell(column, value, (column.format ?? exact)(value));
    }));
  }
}

export function table<Row>(label: string, columns: Column<Row>[], rows: Rows<Row>, options: Options<Row> = {}): HTMLElement {
  const view = new Table(label, columns, rows, options);
  register(view, options.listing?.section);
  return view.element;
}

// A table in an opened row, or nothing if it would be empty.
export function innerTable<Row>(
  label: string, columns: Column<Row>[], rows: Rows<Row> | undefined, details?: (row: Row) => Child[],
): HTMLElement | null {
  return rows?.length ? table(label, columns, rows, details ? { details } : {}) : null;
}
