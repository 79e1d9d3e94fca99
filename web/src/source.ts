import { memorySection, type Report } from "./data";
import { hint, html } from "./dom";
import { costColumns, numberCell } from "./table";

const idOf = (file: number, line: number): string => `source-${file}-${line}`;

// Null if the page does not hold that line.
export function sourceLink(report: Report, file: string, line: number, text: string): HTMLElement | null {
  const index = report.sources.findIndex((source) => source.file === file);
  const isThere = report.sources[index]?.lines.some(([number]) => number === line);
  return isThere ? html("a", { href: `#${idOf(index, line)}` }, text) : null;
}

export const source = memorySection("source", "Source", (memory, report) => {
  if (!memory.functions.some(({ module }) => module)) return null;
  if (report.sources.length === 0) {
    return [hint("No source was found for the costly lines. Build with -g, and make the report where the source is.")];
  }
  const columns = costColumns(memory).slice(0, -1);
  return report.sources.flatMap(({ file, why_withheld: whyWithheld, lines }, index) => {
    if (whyWithheld) return [hint(`The source of ${file} is not shown: ${whyWithheld}.`)];
    const costs = new Map(memory.lines.filter((row) => row.file === file).map((row) => [row.line, row]));
    const rows = lines.map(([number, text], i) => {
      const cost = costs.get(number);
      const follows = i === 0 || lines[i - 1]?.[0] === number - 1;
      return html("tr", { id: idOf(index, number), class: follows ? "" : "gap", tabindex: -1 },
        ...columns.map((column) =>
          (cost ? numberCell(Number(column.value(cost)), column.total, column.isTime) : html("td"))),
        html("th", { scope: "row", class: "number" }, String(number)), html("td", { class: "code" }, text));
    });
    const headings = [...columns.map(({ title }) => title), "Line"].map((title) =>
      html("th", { scope: "col", class: "number" }, title));
    return [
      html("h3", {}, file),
      html("div", { class: "scroll", tabindex: 0 }, html("table", { class: "source", "aria-label": file },
        html("thead", {}, html("tr", {}, ...headings, html("td"))), html("tbody", {}, ...rows))),
    ];
  });
});
