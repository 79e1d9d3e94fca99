// What a table's columns are, and how their cells read.
import { html } from "./dom";
import { shortName } from "./names";
import { duration, exact, percent } from "./words";

export interface Column<Row> {
  title: string;
  value(row: Row): string | number | null; // what it sorts and filters by; null if it is not known
  isText?: boolean;
  missing?: string; // what null reads as, if not as "unknown"
  format?(value: number): string;
  show?(row: Row): Node | string; // in place of the value
  exact?(row: Row): string; // what an opened row adds to a rounded figure
  adds?: boolean; // The last row has the sum of the rows that are not shown.
  total?: number | undefined; // A bar shows each row's share of it, and the last row has what the others leave.
}

type Value<Row> = (row: Row) => number | null;

export function textColumn<Row>(
  title: string, value: (row: Row) => string | null, show?: (row: Row) => Node | string,
): Column<Row> {
  return { title, value, isText: true, ...(show && { show }) };
}

export function nameColumn<Row>(title: string, value: (row: Row) => string): Column<Row> {
  return textColumn(title, value, (row) => shortName(value(row)));
}

export function countColumn<Row>(title: string, value: Value<Row>, more: Partial<Column<Row>> = {}): Column<Row> {
  return { title, value, adds: true, ...more };
}

export function timeColumn<Row>(title: string, value: Value<Row>, more: Partial<Column<Row>> = {}): Column<Row> {
  return { title, value, format: duration, exact: (row) => `${exact(Math.round(value(row) ?? 0))} ns`, ...more };
}

export function shareColumn<Row>(
  title: string, value: Value<Row>, whole: number, unit: string, more: Partial<Column<Row>> = {},
): Column<Row> {
  const format = (part: number) => percent(part, whole);
  return { title, value, format, exact: (row) => `${exact(value(row) ?? 0)} ${unit}`, ...more };
}

export function contentOf<Row>(column: Column<Row>, row: Row): Node | string {
  const value = column.value(row);
  if (value === null) return column.missing ?? "unknown";
  return column.show?.(row) ?? (typeof value === "number" ? (column.format ?? exact)(value) : value);
}

export function numberCell<Row>(column: Column<Row>, value: number | null, content: Node | string): HTMLElement {
  const cell = html("td", { class: value === null ? "number unknown" : "number" }, content);
  if (value && column.total) cell.style.setProperty("--share", `${(100 * value) / column.total}%`);
  return cell;
}

export function cellOf<Row>(column: Column<Row>, row: Row): HTMLElement {
  const value = column.value(row);
  if (!column.isText) return numberCell(column, value as number | null, contentOf(column, row));
  return html("td", value === null ? { class: "name unknown" } : { class: "name", title: value }, contentOf(column, row));
}
