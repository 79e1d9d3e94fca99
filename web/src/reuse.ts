// The histogram of reuse distances.
import { Chart, shareAxis, ticks } from "./chart";
import { readout } from "./dom";
import { memorySection } from "./report";
import { bytes, counted, exact, percent } from "./words";

export const reuse = memorySection("reuse", "Reuse distance", (memory) => {
  if (!memory.reuse) return null;
  const chart = new Chart("Touches by their reuse distance. The arrow keys choose a bar.", () => draw(chosen));
  const words = readout();
  const { histogram, cold } = memory.reuse;
  const counts = [...histogram.map((bin) => bin.count), cold];
  let chosen = counts.indexOf(Math.max(...counts));

  function draw(index: number): void {
    chosen = index;
    const label = (i: number) => {
      const bar = histogram[i];
      return bar ? `< ${bytes((bar.max + 1) * memory.line_size)}` : "first";
    };
    const places = ticks(0, histogram.length - 2, 12, true).filter((i) => i >= 0 && Number.isInteger(i));
    chart.axes({ from: -0.5, to: counts.length - 0.5, ticks: [...places, histogram.length], label },
      shareAxis(Math.max(...counts) / memory.touches), "Other memory touched since the line's last use");
    counts.forEach((value, i) => chart.bar(i - 0.42, i + 0.42, value / memory.touches, i === chosen ? "second" : "bar"));
    const bin = histogram[chosen];
    const value = counts[chosen] ?? 0;
    const least = bin && bin.min < bin.max ? `${exact(bin.min)} to ` : "";
    words.textContent = `${exact(value)} touches (${percent(value, memory.touches)}) ` +
      (bin ? `have a distance of ${least}${counted(bin.max, "line")}.` : "are the first of their line.");
  }

  chart.chooseAmong([...counts.keys()], () => chosen, draw);
  draw(chosen);
  return [chart.element, words];
});
