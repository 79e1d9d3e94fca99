// The ranks of one parallel job, side by side.
import { Chart, ticks } from "./chart";
import type { RankRow, RankSpread, Section } from "./data";
import { choice, hint, html } from "./dom";
import { type Column, table } from "./table";
import { count, duration, exact } from "./words";

const title = (name: string): string => name.replaceAll("_", " ");
const isTime = (name: string): boolean => name.includes("-clock");
const shown = (name: string, value: number): string => (isTime(name) ? duration(value) : exact(Math.round(value)));

const spreadColumns: Column<RankSpread>[] = [
  { title: "Count", value: ({ name }) => title(name) },
  ...([["Total", "total"], ["Least", "min"], ["Median", "median"], ["Most", "max"]] as const).map(([heading, key]) =>
    ({ title: heading, value: (row: RankSpread) => row[key], show: (row: RankSpread) => shown(row.name, row[key]) })),
  { title: "In rank", value: (row) => row.max_rank, show: (row) => (row.max > row.min ? String(row.max_rank) : "all") },
  { title: "Most/mean", value: (row) => row.max / row.mean || 0,
    show: (row) => (row.total > 0 ? (row.max / row.mean).toFixed(2) : "-") },
];

export const ranks: Section = {
  id: "ranks",
  title: "Ranks",
  build(report) {
    if (!report.ranks) return null;
    const { spread, per_rank: rows } = report.ranks;
    const chart = new Chart("One count of each rank");

    function draw(chosen: RankSpread | undefined): void {
      if (!chosen) return;
      const last = rows.at(-1)?.rank ?? 0;
      const to = chosen.max * 1.08 || 1;
      chart.axes({ from: -0.5, to: last + 0.5, ticks: ticks(0, last, 12).filter(Number.isInteger), label: String },
        { from: 0, to, ticks: ticks(0, to, 5), label: isTime(chosen.name) ? duration : count }, "Rank");
      for (const { rank, counts } of rows) chart.bar(rank - 0.42, rank + 0.42, counts[chosen.name] ?? 0, "bar");
    }

    draw(spread[0]);
    const columns: Column<RankRow>[] = [
      { title: "File", value: (row) => row.file },
      { title: "Rank", value: (row) => row.rank },
      ...spread.map(({ name }) => ({ title: title(name), value: (row: RankRow) => row.counts[name] ?? 0,
        show: (row: RankRow) => shown(name, row.counts[name] ?? 0) })),
    ];
    return [
      hint("A job that waits for its slowest rank loses what that rank has beyond the mean. " +
        "The other sections add up all ranks."),
      table("spread between ranks", spreadColumns, spread),
      html("div", { class: "controls" }, choice("Draw", spread.map(({ name }) => title(name)), (i) => draw(spread[i]))),
      chart.element, table("ranks", columns, rows),
    ];
  },
};
