// The source around the costly lines, with each line's counts.
import { cellOf } from "./columns";
import { costColumns } from "./costs";
import { cutNote, hint, html } from "./dom";
import { register } from "./history";
import { sourceFiles } from "./links";
import type { Memory, Source } from "./memory-data";
import { memorySection, report } from "./report";
import { counted } from "./words";

// The code comes straight after the first count, so that a narrow screen shows it.
function excerpt(source: Source, memory: Memory, rowsByKey: Map<string, HTMLElement>): Node[] {
  const columns = costColumns(memory, true).filter(({ total }) => total !== undefined);
  const costs = new Map(source.costs.map((cost) => [cost.line, cost]));
  const rows = source.lines.map(([number, text], i) => {
    const cost = costs.get(number);
    const [first, ...others] = columns.map((column) => (cost ? cellOf(column, cost) : html("td")));
    const follows = i === 0 || source.lines[i - 1]?.[0] === number - 1;
    const row = html("tr", { class: follows ? "" : "gap", tabindex: -1 }, first,
      html("th", { scope: "row", class: "number" }, String(number)), html("td", { class: "code" }, text), ...others);
    rowsByKey.set(`${sourceFiles.keyOf(source)}:${number}`, row);
    return row;
  });
  const [first, ...others] = columns.map(({ title }) => html("th", { scope: "col", class: "number" }, title));
  const headings = html("tr", {}, first, html("th", { scope: "col", class: "number" }, "Line"),
    html("th", { scope: "col" }, "Code"), ...others);
  return [
    html("h3", {}, source.file),
    html("div", { class: "scroll", tabindex: 0 }, html("table", { class: "source", "aria-label": source.file },
      html("thead", {}, headings), html("tbody", {}, ...rows))),
  ];
}

function withheldFiles(sources: Source[]): HTMLElement[] {
  return [...new Set(sources.map((one) => one.why_withheld))].filter(Boolean).map((why) => {
    const files = sources.filter((one) => one.why_withheld === why).map((one) => one.file);
    return hint(`The source of ${files.length > 1 ? "each of " : ""}${files.join(", ")} is not shown: ${why}.`);
  });
}

export const source = memorySection("source", "Source", (memory) => {
  const { sources } = report;
  if (!memory.functions.some(({ module }) => module)) return null;
  if (sources.length === 0 && !sources.rest) {
    return [hint("No source was found for the costly lines. Build with -g, and make the report where the source is.")];
  }
  const rowsByKey = new Map<string, HTMLElement>();
  register({ save: () => null, restore: () => undefined, visit: (key) => rowsByKey.get(key) }, "source");
  return [
    hint("The page holds only the source around the costliest lines."),
    ...sources.filter((one) => !one.why_withheld).flatMap((one) => excerpt(one, memory, rowsByKey)),
    ...withheldFiles(sources),
    ...(sources.rest ? [cutNote(`${counted(sources.rest.rows_left_out, "more file")} did not fit in the page.`)] : []),
  ];
});
