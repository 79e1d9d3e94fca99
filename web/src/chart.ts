// Axes and marks, in SVG so that the theme's colours apply.
import { html, svg } from "./dom";
import { clamp } from "./words";

const WIDTH = 1080;
const HEIGHT = 250;
const LEFT = 72;
const RIGHT = WIDTH - 28;
const TOP = 14;
const BOTTOM = HEIGHT - 42;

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

export class Chart {
  readonly element: HTMLElement;
  private readonly drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": "true" });
  private marks: SVGElement = this.drawing;
  private across = { from: 0, to: 1 };
  private up = { from: 0, to: 1 };

  constructor(description: string) {
    this.element = html("div", { class: "chart", role: "img", "aria-label": description }, this.drawing);
  }

  // Starts afresh.
  axes(across: Axis, up: Axis, title: string): void {
    [this.across, this.up] = [across, up];
    const frame = [svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4, class: "middle" }, title)];
    for (const value of up.ticks) {
      const y = this.y(value);
      frame.push(svg("line", { x1: LEFT, x2: RIGHT, y1: y, y2: y, class: "grid" }),
        svg("text", { x: LEFT - 8, y: y + 4, class: "end" }, up.label(value)));
    }
    for (const value of across.ticks) {
      frame.push(svg("text", { x: this.x(value), y: BOTTOM + 17, class: "middle" }, across.label(value)));
    }
    // An inner svg clips what a zoom has pushed out of the frame.
    this.marks = svg("svg", { x: LEFT, width: RIGHT - LEFT, height: HEIGHT,
      viewBox: `${LEFT} 0 ${RIGHT - LEFT} ${HEIGHT}` });
    this.drawing.replaceChildren(...frame, this.marks);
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
    const isLate = x > RIGHT - 50;
    this.marks.append(svg("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM, class: style }),
      svg("text", { x: x + (isLate ? -5 : 5), y: TOP + 10, class: isLate ? "end" : "" }, label));
  }

  // The value across that is under the pointer.
  valueAt(event: MouseEvent): number {
    const box = this.element.getBoundingClientRect();
    const share = (((event.clientX - box.left) * WIDTH) / box.width - LEFT) / (RIGHT - LEFT);
    return this.across.from + clamp(share, 0, 1) * (this.across.to - this.across.from);
  }

  private x(value: number): number {
    return LEFT + ((value - this.across.from) / (this.across.to - this.across.from || 1)) * (RIGHT - LEFT);
  }

  private y(value: number): number {
    return BOTTOM - ((value - this.up.from) / (this.up.to - this.up.from || 1)) * (BOTTOM - TOP);
  }
}
