// The report that this page holds.
import type { Report, Rows, Section } from "./data";
import type { Memory } from "./memory-data";
import { unpack } from "./unpack";

export const report = unpack(document.getElementById("data")?.textContent ?? "") as Report;

// How many rows the report has, including those that did not fit in the page.
export const countOf = (rows: Rows<unknown>): number => rows.length + (rows.rest?.rows_left_out ?? 0);

// For a part of the page that needs some accesses.
export function memorySection(id: string, title: string, build: (memory: Memory) => Node[] | null): Section {
  return { id, title, build: ({ memory }) => (memory?.touches ? build(memory) : null) };
}
