// The ranks of one parallel job, side by side.
import { Chart, ticks } from "./chart";
import { type Column, countColumn, textColumn } from "./columns";
import type { RankRow, RankSpread, Section } from "./data";
import { controls, hint, labelled, readout, select } from "./dom";
import { countOf } from "./report";
import { table } from "./table";
import { count, counted, duration, exact, isTimeEvent } from "./words";

const title = (name: string): string => name.replaceAll("_", " ");
const shown = (name: string, value: number): string => (isTimeEvent(name) ? duration(value) : exact(Math.round(value)));

const spreadColumns: Column<RankSpread>[] = [
  textColumn("Count", ({ name }) => title(name)),
  ...([["Total", "total"], ["Least", "min"], ["Median", "median"], ["Most", "max"]] as const).map(([heading, key]) =>
    ({ title: heading, value: (row: RankSpread) => row[key], show: (row: RankSpread) => shown(row.name, row[key]) })),
  { title: "In rank", value: (row) => row.max_rank, show: (row) => (row.max > row.min ? String(row.max_rank) : "all") },
  { title: "Most/mean", value: (row) => (row.total > 0 ? row.max / row.mean : null), missing: "-",
    format: (ratio) => ratio.toFixed(2) },
];

function rankChart(spread: RankSpread[], rows: RankRow[]): Node[] {
  const chart = new Chart("One count of each rank. The arrow keys choose a rank.", () => draw());
  const words = readout();
  const chooser = select(spread.map(({ name }) => title(name)), () => draw());
  let chosen = Math.max(rows.findIndex(({ rank }) => rank === spread[0]?.max_rank), 0);

  function draw(index = chosen): void {
    const { name, max } = spread[chooser.selectedIndex] ?? { name: "", max: 0 };
    const last = rows.at(-1)?.rank ?? 0;
    const to = max * 1.08 || 1;
    chosen = index;
    chart.axes({ from: -0.5, to: last + 0.5, ticks: ticks(0, last, 12).filter(Number.isInteger), label: String },
      { from: 0, to, ticks: ticks(0, to, 5), label: isTimeEvent(name) ? duration : count }, "Rank");
    rows.forEach(({ rank, counts }, i) =>
      chart.bar(rank - 0.42, rank + 0.42, counts[name] ?? 0, i === chosen ? "second" : "bar"));
    words.textContent = `Rank ${rows[chosen]?.rank}: ${shown(name, rows[chosen]?.counts[name] ?? 0)} ${title(name)}.`;
  }

  chart.chooseAmong(rows.map(({ rank }) => rank), () => chosen, draw);
  draw();
  return [controls(labelled("Draw", chooser)), chart.element, words];
}

export const ranks: Section = {
  id: "ranks",
  title: "Ranks",
  build(report) {
    if (!report.ranks) return null;
    const { spread, per_rank: rows } = report.ranks;
    const columns: Column<RankRow>[] = [
      textColumn("File", (row) => row.file),
      { title: "Rank", value: (row) => row.rank },
      ...spread.map(({ name, total }) =>
        countColumn<RankRow>(title(name), (row) => row.counts[name] ?? 0, { total, format: (value) => shown(name, value) })),
    ];
    return [
      hint(`The job has ${counted(countOf(rows), "rank")}. If it waits for the slowest, it loses what that rank has ` +
        "beyond the mean. The other sections add up all ranks."),
      table("spread between ranks", spreadColumns, spread), ...rankChart(spread, rows), table("ranks", columns, rows),
    ];
  },
};
