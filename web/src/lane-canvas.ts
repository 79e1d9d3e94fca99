// Draws lanes on a canvas. A frame costs what is visible, in pixels, however many events there are.
import { ticks } from "./chart";
import { html } from "./dom";
import { firstUntil, type Label, labelText, type Lane, lengthOf, type Row, type Slice, startOf } from "./lanes";
import { clamp } from "./words";

export const ROW = 18;
export const TOP = 22;
const LETTER = 6.7;
const MOST_ARROWS = 60;
const FAINT = 0.25;
const COLOURS: Partial<Record<Label["look"], string>> = { running: "#2f8542", runnable: "#e08a1e", blocked: "#8892a055",
  kernel: "#7b68c8", mark: "#c9480d", unknown: "#d9363666", idle: "#8892a01c" };

export interface Scene {
  rows: Row[]; // of the open lanes, and the first of each other lane
  open: Set<Lane>;
  from: number;
  to: number;
  scroll: number; // in pixels
  found: boolean[] | null; // by label, during a search
  chosen: Slice | undefined;
}

type Arrow = [x: number, y: number, wakerLane: number];

function colourOf({ look, text }: Label, isDark: boolean): string {
  let hash = 0;
  for (const letter of text) hash = (hash * 131 + letter.charCodeAt(0)) % 359;
  return COLOURS[look] ?? `hsl(${hash} 45% ${isDark ? 34 : 76}%)`;
}

// The end of a title is the thread's id, so the middle goes.
function fitted(title: string, letters: number): string {
  const tail = Math.min(8, Math.floor(letters / 2));
  return title.length > letters ? `${title.slice(0, letters - tail - 1)}…${title.slice(-tail)}` : title;
}

const shortened = (text: string, letters: number): string =>
  (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);

export class LaneCanvas {
  readonly element = html("canvas");
  private colours: string[] = [];
  private theme: string | undefined;
  private ink = "";

  constructor(private readonly labels: Label[]) {}

  // The width of the column of titles.
  get left(): number {
    return this.element.clientWidth < 600 ? 104 : 190;
  }

  get width(): number {
    return this.element.clientWidth - this.left;
  }

  draw(scene: Scene): void {
    const { element } = this;
    const pen = element.getContext("2d");
    if (!pen || this.width <= 0) return;
    if (this.theme !== document.documentElement.dataset.theme) this.colours = [];
    this.theme = document.documentElement.dataset.theme;
    this.ink = getComputedStyle(element).color;
    [element.width, element.height] = [element.clientWidth * devicePixelRatio, element.clientHeight * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px ui-monospace, monospace";
    this.drawAxis(pen, scene);
    pen.beginPath();
    pen.rect(0, TOP, element.clientWidth, element.clientHeight);
    pen.clip();

    const yOf = (row: number) => TOP + row * ROW - scene.scroll;
    const first = Math.floor(scene.scroll / ROW);
    const arrows: Arrow[] = [];
    scene.rows.slice(first, first + Math.ceil(element.clientHeight / ROW)).forEach((row, i) => {
      this.drawRow(pen, scene, row, yOf(first + i), arrows);
      const isFirst = row === row.lane.rows[0];
      // A lane whose first row has scrolled away keeps its title at the top, until the next lane pushes it off.
      const isLast = scene.rows[first + i + 1]?.lane !== row.lane;
      if (isFirst || i === 0) this.drawTitle(pen, scene, row.lane, isLast ? yOf(first + i) : Math.max(yOf(first + i), TOP));
      pen.fillStyle = "#8892a066";
      if (isFirst) pen.fillRect(0, yOf(first + i), element.clientWidth, 1);
    });
    pen.strokeStyle = this.ink;
    for (const [x, y, lane] of arrows.length <= MOST_ARROWS ? arrows : []) {
      const waker = scene.rows.findIndex((row) => row.lane.number === lane);
      const start = clamp(yOf(waker) + ROW / 2, TOP, element.clientHeight);
      const [tip, back] = start < y ? [y + 2, -5] : [y + ROW - 2, 5];
      if (waker >= 0) pen.stroke(new Path2D(`M${x} ${start}V${tip}m-3 ${back}L${x} ${tip}l3 ${back}`));
    }
    const chosenRow = scene.chosen ? scene.rows.indexOf(scene.chosen.row) : -1;
    if (!scene.chosen || chosenRow < 0) return;
    const [start, end] = [startOf(scene.chosen), startOf(scene.chosen) + lengthOf(scene.chosen)];
    if (end < scene.from || start > scene.to) return;
    pen.lineWidth = 2;
    pen.strokeRect(this.xOf(scene, start), yOf(chosenRow) + 1, Math.max(this.xOf(scene, end) - this.xOf(scene, start), 2),
      ROW - 2);
  }

  private xOf({ from, to }: Scene, time: number): number {
    return this.left + clamp((time - from) / (to - from), 0, 1) * this.width;
  }

  private drawAxis(pen: CanvasRenderingContext2D, scene: Scene): void {
    const { from, to } = scene;
    const [unit, name] = to >= 2e9 ? [1e9, "s"] : to >= 2e6 ? [1e6, "ms"] : to >= 2e3 ? [1e3, "µs"] : [1, "ns"];
    const all = ticks(from, to, Math.max(this.width / 130, 2.5));
    const interval = (all[1] ?? to) - (all[0] ?? from);
    pen.fillStyle = this.ink;
    for (const tick of all) {
      const x = this.xOf(scene, tick);
      const text = `${(tick / unit).toFixed(clamp(Math.ceil(-Math.log10(interval / unit) - 1e-9), 0, 9))} ${name}`;
      pen.fillRect(x, 4, 1, TOP - 6);
      if (x + 4 + text.length * LETTER <= this.element.clientWidth) pen.fillText(text, x + 4, 14);
    }
  }

  private drawTitle(pen: CanvasRenderingContext2D, { open }: Scene, lane: Lane, y: number): void {
    pen.fillStyle = this.ink;
    pen.fillText(fitted(lane.title, Math.floor((this.left - 16) / LETTER)), 14, y + 13);
    if (lane.rows.length > 1) pen.fill(new Path2D(open.has(lane) ? `M2 ${y + 6}h8l-4 7z` : `M3 ${y + 5}v8l7 -4z`));
  }

  private drawRow(pen: CanvasRenderingContext2D, { from, to, found }: Scene, row: Row, y: number, arrows: Arrow[]): void {
    const [edge, scale] = [this.left, this.width / (to - from)];
    const xOf = (time = 0) => edge + clamp((time - from) * scale, 0, this.width);
    const timeAt = (x: number) => from + (x - edge) / scale;
    const fill = (index: number, left: number, size: number, opacity = 1) => {
      const number = row.labels[index] ?? 0;
      const label = this.labels[number];
      pen.globalAlpha = found && !found[number] ? 0.2 * opacity : found ? 1 : opacity;
      pen.fillStyle = this.colours[number] ??= label ? colourOf(label, this.theme === "dark") : "";
      pen.fillRect(left, y + 1, size, ROW - 2);
    };
    for (let i = firstUntil(row, from); (row.starts[i] ?? Infinity) <= to;) {
      const label = this.labels[row.labels[i] ?? 0];
      const left = xOf(row.starts[i]);
      const size = xOf(row.ends[i]) - left;
      if (label?.from && left > edge) arrows.push([left, y, label.from]);
      if (size < 1) {
        // A pixel shows the slice at its middle, so that brief ones look no commoner than they are. If there is none,
        // it shows its first slice faintly. Whatever else ends in the pixel is passed over.
        const pixel = Math.floor(left);
        const middle = firstUntil(row, timeAt(pixel + 0.5));
        pen.clearRect(pixel, y + 1, 1, ROW - 2);
        if (label?.look === "mark" || found?.[row.labels[i] ?? 0]) fill(i, pixel, 1);
        else if ((row.starts[middle] ?? Infinity) <= timeAt(pixel + 0.5)) fill(middle, pixel, 1);
        else fill(i, pixel, 1, FAINT);
        i = firstUntil(row, timeAt(pixel + 1), i + 1);
        continue;
      }
      fill(i++, left, size > 4 ? size - 1 : size);
      if (size <= 40 || !label || label.look === "idle") continue;
      pen.fillStyle = ["running", "kernel"].includes(label.look) ? "#fff" : this.ink;
      pen.fillText(shortened(labelText(label), Math.floor((size - 6) / LETTER)), left + 3, y + 13);
    }
    pen.globalAlpha = 1;
  }
}
