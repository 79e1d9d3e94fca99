// How often an ideal cache of each size would miss: measured, or estimated from a sample.
import { type Axis, Chart, type Point, shareAxis, ticks } from "./chart";
import { type Column, textColumn } from "./columns";
import type { Section } from "./data";
import { controls, hint, html, labelled, readout, select } from "./dom";
import { register, step } from "./history";
import { dataObjects, objectName } from "./links";
import type { CurvePoint, Estimated, ObjectRow } from "./memory-data";
import { memorySection } from "./report";
import { table } from "./table";
import { bytes, exact, percent } from "./words";

const FIRST_OBJECTS = 50;

type Curve = Pick<Estimated, "caches" | "line_size" | "miss_curve" | "touches">;

// By the logarithm of a number of lines.
function sizeAxis(from: number, to: number, lineBytes: number): Axis {
  return { from, to, ticks: ticks(from, to, 14, true).filter(Number.isInteger),
    label: (bits) => bytes(2 ** bits * lineBytes) };
}

// The least and the most that an object can miss at a size of the whole curve. Its own curve has fewer sizes. Between
// two of them, neither its misses nor those of the other objects can rise.
function rangeOf(own: CurvePoint[], whole: CurvePoint[], at: CurvePoint): [number, number] | null {
  const below = own.filter(({ lines }) => lines <= at.lines).at(-1);
  const above = own.find(({ lines }) => lines >= at.lines);
  if (!below) return null;
  if (!above) return [below.misses, below.misses];
  const wholeAt = ({ lines }: CurvePoint) => (whole.find((point) => point.lines >= lines) ?? at).misses;
  return [Math.max(above.misses, below.misses - (wholeAt(below) - at.misses)),
    Math.min(below.misses, above.misses + (at.misses - wholeAt(above)))];
}

function ownWords(object: ObjectRow, curve: Curve, at: CurvePoint): string {
  const own = object.miss_curve ?? [];
  const range = rangeOf(own, curve.miss_curve, at);
  if (!range) return `An object's part is not measured below ${bytes((own[0]?.lines ?? 0) * curve.line_size)}.`;
  const [least, most] = range;
  const part = least === most
    ? `${exact(least)} (${percent(least, at.misses)})` : `between ${exact(least)} and ${exact(most)}`;
  return `Of those, ${part} are in ${objectName(object)}.`;
}

function drawOwn(chart: Chart, own: CurvePoint[], curve: Curve): void {
  const edge = (side: 0 | 1) => curve.miss_curve.flatMap((at): Point[] => {
    const range = rangeOf(own, curve.miss_curve, at);
    return range ? [[Math.log2(at.lines), range[side] / curve.touches]] : [];
  });
  chart.line([...edge(1), ...edge(0).reverse()], "band second");
  chart.line(edge(0), "line second");
  for (const { lines, misses } of own) chart.dot([Math.log2(lines), misses / curve.touches], "second");
}

function curveView(section: string, curve: Curve, all: ObjectRow[]): Node[] {
  const chart = new Chart("The miss rate of an ideal cache, by its size. The arrow keys choose a size.", draw);
  const words = readout();
  const sizes = curve.miss_curve.filter(({ lines }, i, { length }) => lines >= 16 || i + 2 >= length);
  const points = sizes.map(({ lines, misses }): Point => [Math.log2(lines), misses / curve.touches]);
  const slider = html("input", { type: "range", min: 0, max: sizes.length - 1 });
  const objects = all.slice(0, FIRST_OBJECTS);
  const chooser = select(["No object", ...objects.map(objectName)], (index) => {
    const object = objects[index - 1];
    draw();
    step(chooser, object && dataObjects.keyOf(object));
  });

  function draw(): void {
    const chosen = sizes[slider.valueAsNumber];
    const object = objects[chooser.selectedIndex - 1];
    if (!chosen || !points[0]) return;
    chart.axes(sizeAxis(points[0][0], points.at(-1)?.[0] ?? 0, curve.line_size), shareAxis(points[0][1]),
      "Size of the cache");
    for (const cache of curve.caches) chart.rule(Math.log2(cache.size_bytes / curve.line_size), cache.name, "mark");
    chart.line(points);
    if (object?.miss_curve) drawOwn(chart, object.miss_curve, curve);
    chart.rule(Math.log2(chosen.lines), "", "cursor");
    const size = bytes(chosen.lines * curve.line_size);
    slider.setAttribute("aria-valuetext", size);
    const times = chosen.standard_error === undefined ? exact(chosen.misses)
      : `about ${exact(chosen.misses)} ± ${exact(chosen.standard_error)}`;
    words.replaceChildren(`An ideal cache of ${size} would miss ${times} times: ` +
      `${percent(chosen.misses, curve.touches)} of lookups. `, object ? html("b", {}, ownWords(object, curve, chosen)) : "");
  }

  function restore(index: number): void {
    chooser.selectedIndex = index;
    draw();
  }

  function visit(key: string): HTMLElement | undefined {
    const object = dataObjects.find(key);
    if (!object) return undefined;
    if (!objects.includes(object) && objects.push(object)) chooser.append(html("option", {}, objectName(object)));
    restore(objects.indexOf(object) + 1);
    return chart.element;
  }

  const firstLines = (curve.caches[0]?.size_bytes ?? 0) / curve.line_size;
  slider.valueAsNumber = Math.max(sizes.findIndex(({ lines }) => lines >= firstLines), 0);
  slider.oninput = draw;
  chart.chooseAmong(points.map(([x]) => x), () => slider.valueAsNumber, (index) => {
    slider.valueAsNumber = index;
    draw();
  });
  register({ save: () => chooser.selectedIndex, restore, visit }, section);
  draw();
  return [
    hint("How often one fully associative LRU cache of each size would miss. A cliff is data that starts to fit.",
      all.length > 1 && " An object's part is measured at the dots, and lies within the band between them.",
      all.length > FIRST_OBJECTS && ` The list has the first ${FIRST_OBJECTS} objects; any other's row in Data leads here.`),
    controls(html("label", { class: "wide" }, "Cache size ", slider), all.length > 1 && labelled("Object", chooser)),
    chart.element, words,
  ];
}

export const missCurve = memorySection("miss-curve", "Miss curve", (memory) => (!memory.miss_curve ? null :
  curveView("miss-curve", { ...memory, miss_curve: memory.miss_curve },
    (memory.objects ?? []).filter((object) => object.reads + object.writes > 0))));

function estimateTable({ caches, line_size: lineBytes, miss_curve: curve, touches }: Estimated): HTMLElement {
  type Cache = Estimated["caches"][number];
  const pointOf = (cache: Cache) => curve.find(({ lines }) => lines * lineBytes === cache.size_bytes);
  const columns: Column<Cache>[] = [
    textColumn("An ideal cache as large as", (cache) => `${cache.name}: ${bytes(cache.size_bytes)}`),
    { title: "Estimated misses", value: (cache) => pointOf(cache)?.misses ?? null, missing: "raise the rate" },
    { title: "Standard error", value: (cache) => pointOf(cache)?.standard_error ?? null },
    { title: "Miss rate", value: (cache) => pointOf(cache)?.misses ?? null, format: (misses) => percent(misses, touches) },
  ];
  return table("estimated misses", columns, caches);
}

export const estimatedCurve: Section = {
  id: "estimate",
  title: "Estimated miss curve",
  build: ({ estimated }) => (!estimated?.touches ? null : [
    html("p", {}, `${exact(estimated.reads)} reads and ${exact(estimated.writes)} writes touch about ` +
      `${bytes(estimated.estimate.footprint_lines * estimated.line_size)}. The sample is ` +
      `${Number((100 * estimated.estimate.rate).toPrecision(3))}% of the lines, and ± is one standard error.`),
    estimateTable(estimated), ...curveView("estimate", estimated, []),
  ]),
};
