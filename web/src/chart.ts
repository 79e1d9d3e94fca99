// Axes and marks, in SVG so that the theme's colours apply.
import { html, onKeys, onPoint, svg } from "./dom";
import { clamp } from "./words";

const HEIGHT = 250;
const LEFT = 62;
const TOP = 14;
const BOTTOM = HEIGHT - 42;
const LETTER_PIXELS = 7;

export interface Axis {
  from: number;
  to: number;
  ticks: number[];
  label(value: number): string;
}

export type Point = [x: number, y: number];

// About `wanted` round values in a range: decimal ones, or powers of two.
export function ticks(from: number, to: number, wanted: number, binary = false): number[] {
  const rough = (to - from) / wanted || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = binary ? 2 ** Math.ceil(Math.log2(rough)) : ([1, 2, 5].find((n) => n * power >= rough) ?? 10) * power;
  const values = [];
  for (let i = Math.ceil(from / step); i * step <= to; i++) values.push(i * step);
  return values;
}

export function shareAxis(most: number): Axis {
  const to = Math.min(most * 1.08, 1) || 1;
  return { from: 0, to, ticks: ticks(0, to, 5), label: (value) => `${Number((100 * value).toPrecision(3))}%` };
}

// It is drawn at its size on the screen, so its text is as large on a phone as on a desk.
export class Chart {
  readonly element: HTMLElement;
  private readonly drawing = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
  private marks: SVGElement = this.drawing;
  private width = Math.min(innerWidth, 1150);
  private across = { from: 0, to: 1 };
  private up = { from: 0, to: 1 };

  constructor(description: string, redraw: () => void) {
    this.element = html("div", { class: "chart", role: "img", tabindex: 0, "aria-label": description }, this.drawing);
    new ResizeObserver(() => {
      this.width = this.element.clientWidth || this.width;
      redraw();
    }).observe(this.element);
  }

  private get right(): number {
    return this.width - 12;
  }

  // Starts afresh.
  axes(across: Axis, up: Axis, title: string): void {
    [this.across, this.up] = [across, up];
    const frame = [svg("text", { x: this.width / 2, y: HEIGHT - 4, class: "middle" }, title)];
    for (const value of up.ticks) {
      const y = this.y(value);
      frame.push(svg("line", { x1: LEFT, x2: this.right, y1: y, y2: y, class: "grid" }),
        svg("text", { x: LEFT - 6, y: y + 4, class: "end" }, up.label(value)));
    }
    // From the right, a label is left out if it would touch its neighbour.
    let free = Infinity;
    for (const value of [...across.ticks].reverse()) {
      const label = across.label(value);
      const half = (label.length * LETTER_PIXELS) / 2;
      const [tick, x] = [this.x(value), Math.min(this.x(value), this.width - half)];
      if (x + half > free) continue;
      free = x - half - 2 * LETTER_PIXELS;
      frame.push(svg("line", { x1: tick, x2: tick, y1: BOTTOM, y2: BOTTOM + 4, class: "tick" }),
        svg("text", { x, y: BOTTOM + 17, class: "middle" }, label));
    }
    // An inner svg clips what a zoom has pushed out of the frame.
    this.marks = svg("svg", { x: LEFT, width: this.right - LEFT, height: HEIGHT,
      viewBox: `${LEFT} 0 ${this.right - LEFT} ${HEIGHT}` });
    this.drawing.replaceChildren(...frame, this.marks);
  }

  dot([x, y]: Point, style: string): void {
    this.marks.append(svg("circle", { cx: this.x(x), cy: this.y(y), r: 3, class: style }));
  }

  line(points: Point[], style = "line"): void {
    const text = points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`).join(" ");
    this.marks.append(svg("polyline", { points: text, class: style }));
  }

  bar(from: number, to: number, value: number, style: string): void {
    const y = Math.min(this.y(value), value > 0 ? BOTTOM - 1 : BOTTOM);
    const width = this.x(to) - this.x(from);
    this.marks.append(svg("rect", { x: this.x(from), y, width, height: BOTTOM - y, class: style }));
  }

  rule(at: number, label: string, style: string): void {
    const x = this.x(at);
    const isLate = x > this.right - 50;
    this.marks.append(svg("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM, class: style }),
      svg("text", { x: x + (isLate ? -5 : 5), y: TOP + 10, class: isLate ? "end" : "" }, label));
  }

  // Lets the pointer and the arrow keys choose one of the items that stand at `places` across.
  chooseAmong(places: number[], chosen: () => number, choose: (index: number) => void): void {
    const go = (index: number) => choose(clamp(index, 0, places.length - 1));
    onPoint(this.element, (event) => {
      const value = this.valueAt(event);
      go(places.reduce((best, place, i) => (Math.abs(place - value) < Math.abs((places[best] ?? 0) - value) ? i : best), 0));
    });
    onKeys(this.element, { ArrowLeft: () => go(chosen() - 1), ArrowRight: () => go(chosen() + 1),
      Home: () => go(0), End: () => go(places.length) });
  }

  // The value across that is under the pointer.
  valueAt(event: MouseEvent): number {
    const box = this.element.getBoundingClientRect();
    const share = (event.clientX - box.left - LEFT) / (this.right - LEFT);
    return this.across.from + clamp(share, 0, 1) * (this.across.to - this.across.from);
  }

  private x(value: number): number {
    return LEFT + ((value - this.across.from) / (this.across.to - this.across.from || 1)) * (this.right - LEFT);
  }

  private y(value: number): number {
    return BOTTOM - ((value - this.up.from) / (this.up.to - this.up.from || 1)) * (BOTTOM - TOP);
  }
}
