// The two views of reuse distances: the miss curve and the histogram.
import { type Axis, Chart, type Point, shareAxis, ticks } from "./chart";
import { type CurvePoint, type Estimated, memorySection, type Section } from "./data";
import { choice, hint, html, onKeys, readout } from "./dom";
import { bytes, clamp, exact, percent } from "./words";

const MOST_OBJECTS = 30;

// By the logarithm of a number of lines.
function sizeAxis(from: number, to: number, lineBytes: number): Axis {
  return { from, to, ticks: ticks(from, to, 14, true).filter(Number.isInteger),
    label: (bits) => bytes(2 ** bits * lineBytes) };
}

type Curve = Pick<Estimated, "caches" | "line_size" | "miss_curve" | "touches">;

function markCaches(chart: Chart, curve: Curve): void {
  for (const cache of curve.caches) chart.rule(Math.log2(cache.size_bytes / curve.line_size), cache.name, "mark");
}

function curveView(memory: Curve, objects: { name: string; miss_curve?: CurvePoint[] }[]): Node[] {
  const chart = new Chart("The miss rate of an ideal cache, by its size");
  const words = readout();
  const sizes = memory.miss_curve.filter(({ lines }, i, all) => lines >= 16 || i + 2 >= all.length);
  const slider = html("input", { type: "range", min: 0, max: sizes.length - 1 });
  let own: CurvePoint[] | undefined;

  function draw(): void {
    const pointOf = ({ lines, misses }: CurvePoint): Point => [Math.log2(lines), misses / memory.touches];
    const points = sizes.map(pointOf);
    const chosen = sizes[slider.valueAsNumber];
    if (!chosen || !points[0]) return;
    chart.axes(sizeAxis(points[0][0], points.at(-1)?.[0] ?? 0, memory.line_size), shareAxis(points[0][1]),
      "Size of the cache");
    markCaches(chart, memory);
    chart.line(points);
    if (own) chart.line(own.map(pointOf), "line second");
    chart.rule(Math.log2(chosen.lines), "", "cursor");
    const size = bytes(chosen.lines * memory.line_size);
    slider.setAttribute("aria-valuetext", size);
    const times = chosen.standard_error === undefined ? exact(chosen.misses)
      : `about ${exact(chosen.misses)} ± ${exact(chosen.standard_error)}`;
    words.textContent = `An ideal cache of ${size} would miss ${times} times: ` +
      `${percent(chosen.misses, memory.touches)} of lookups.`;
  }

  const firstLines = (memory.caches[0]?.size_bytes ?? 0) / memory.line_size;
  slider.valueAsNumber = Math.max(sizes.findIndex(({ lines }) => lines >= firstLines), 0);
  slider.oninput = draw;
  draw();
  return [
    hint("How often one fully associative LRU cache of each size would miss. A cliff is data that starts to fit."),
    html("div", { class: "controls" }, html("label", { class: "wide" }, "Cache size ", slider),
      objects.length > 1 && choice("Also draw the part of", ["No object", ...objects.map(({ name }) => name)], (i) => {
        own = objects[i - 1]?.miss_curve;
        draw();
      })),
    chart.element, words,
  ];
}

export const missCurve = memorySection("miss-curve", "Miss curve", (memory) => (!memory.miss_curve ? null :
  curveView({ ...memory, miss_curve: memory.miss_curve },
    (memory.objects ?? []).filter((object) => object.reads + object.writes > 0).slice(0, MOST_OBJECTS))));

export const estimatedCurve: Section = {
  id: "estimate",
  title: "Estimated miss curve",
  build: ({ estimated }) => (!estimated?.touches ? null : [
    html("p", {}, `${exact(estimated.reads)} reads and ${exact(estimated.writes)} writes touch about ` +
      `${bytes(estimated.estimate.footprint_lines * estimated.line_size)}. The sample is ` +
      `${Number((100 * estimated.estimate.rate).toPrecision(3))}% of the lines, and ± is one standard error.`),
    ...curveView(estimated, []),
  ]),
};

export const reuse = memorySection("reuse", "Reuse distance", (memory) => {
  if (!memory.reuse) return null;
  const chart = new Chart("Touches by their reuse distance. The arrow keys choose a bar.");
  const words = readout();
  const { histogram, cold } = memory.reuse;
  const counts = [...histogram.map((bin) => bin.count), cold];

  function draw(chosen: number): number {
    const label = (i: number) => {
      const bar = histogram[i];
      return bar ? `< ${bytes((bar.max + 1) * memory.line_size)}` : "first";
    };
    const places = ticks(0, histogram.length - 2, 12, true).filter((i) => i >= 0 && Number.isInteger(i));
    chart.axes({ from: -0.5, to: counts.length - 0.5, ticks: [...places, histogram.length], label },
      shareAxis(Math.max(...counts) / memory.touches), "Other memory touched since the line was last used");
    counts.forEach((value, i) => chart.bar(i - 0.42, i + 0.42, value / memory.touches, i === chosen ? "second" : "bar"));
    const bin = histogram[chosen];
    const value = counts[chosen] ?? 0;
    words.textContent = `${exact(value)} touches (${percent(value, memory.touches)}) ` +
      (bin ? `have a distance from ${exact(bin.min)} to ${exact(bin.max)} lines.` : "are the first of their line.");
    return chosen;
  }

  let chosen = draw(counts.indexOf(Math.max(...counts)));
  const choose = (i: number) => (chosen = draw(clamp(Math.round(i), 0, counts.length - 1)));
  chart.element.tabIndex = 0;
  chart.element.onpointermove = (event) => choose(chart.valueAt(event));
  onKeys(chart.element, { ArrowLeft: () => choose(chosen - 1), ArrowRight: () => choose(chosen + 1) });
  return [chart.element, words];
});
