// What part of a timeline is in view, which lanes are open, and which slice is chosen.
import { html, readOut, readout } from "./dom";
import { step, type View } from "./history";
import { LaneCanvas, ROW, type Scene, TOP } from "./lane-canvas";
import { isCode, labelText, type Lane, lengthOf, nearest, type Picture, type Row, type Slice, sliceAt,
  startOf } from "./lanes";
import { clamp, counted, duration, instant } from "./words";

const MOST_ROWS = 30;
const LEAST_SPAN = 100;
const SPAN_AROUND_A_POINT = 10_000;

interface State {
  from: number;
  to: number;
  open: number[]; // indices of lanes
  chosen: [lane: number, row: number, slice: number] | null;
}

export class LaneView implements View<State> {
  readonly canvas: LaneCanvas;
  readonly words = readout();
  readonly range = html("span", { class: "hint range" });
  // The browser scrolls a box that is as tall as all rows. The canvas stays at its top, and draws those in view.
  readonly element = html("div", { class: "lanes", tabindex: 0, role: "img", "aria-label": "Timeline" });
  readonly scene: Scene;
  private readonly content = html("div");
  private readonly mostRows = clamp(Math.floor((innerHeight - 260) / ROW), 10, MOST_ROWS);

  constructor(readonly picture: Picture, readonly span: number) {
    this.canvas = new LaneCanvas(picture.labels);
    this.scene = { rows: [], open: new Set(), from: 0, to: span, scroll: 0, found: null, chosen: undefined };
    this.content.append(this.canvas.element);
    this.element.append(this.content);
    this.setOpen(this.firstOpen());
    this.element.onscroll = this.draw;
    new ResizeObserver(this.draw).observe(this.element);
    new MutationObserver(this.draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
    this.describe();
  }

  save(): State {
    const { scene: { from, to, open, chosen }, picture: { lanes } } = this;
    return { from, to, open: lanes.flatMap((lane, i) => (open.has(lane) ? [i] : [])),
      chosen: chosen ? [lanes.indexOf(chosen.row.lane), chosen.row.lane.rows.indexOf(chosen.row), chosen.index] : null };
  }

  restore({ from, to, open, chosen }: State): void {
    const { lanes } = this.picture;
    const row = chosen && lanes[chosen[0]]?.rows[chosen[1]];
    this.setOpen(open.flatMap((i) => lanes[i] ?? []));
    this.choose(row ? { row, index: chosen[2] } : undefined);
    this.show(from, to - from);
  }

  // A key has a range (`from`, `to`), a slice (`start`, `length`), or both; and its thread's `tid` or its `lane`.
  visit(key: string): HTMLElement {
    const query = new URLSearchParams(key);
    const [from, to, start, length, tid, number] = ["from", "to", "start", "length", "tid", "lane"].map((name) =>
      (/^\d+$/.test(query.get(name) ?? "") ? Number(query.get(name)) : undefined));
    const lanes = this.picture.lanes.filter((lane) => lane.tid === tid || lane.number === number);
    const slice = start === undefined ? undefined : sliceAt(lanes, start, length ?? 0);
    this.choose(slice);
    if (!slice && lanes[0]) this.bringOut(lanes[0]);
    if (from !== undefined && to !== undefined) this.show(from, to - from);
    else if (start !== undefined) this.showAround(start, length ?? 0);
    else this.show(0, this.span);
    if (start !== undefined && !slice) {
      readOut(this.words, `${duration(length ?? 0)} from ${instant(start)}`,
        "is in the middle. It has no slice of its own.");
    }
    return this.element;
  }

  // Makes the present view a step that Back undoes.
  record(isGesture = true): void {
    const { from, to, chosen } = this.scene;
    const slice = chosen ? `&lane=${chosen.row.lane.number}&start=${startOf(chosen)}&length=${lengthOf(chosen)}` : "";
    step(this.element, `from=${Math.round(from)}&to=${Math.round(to)}${slice}`, isGesture);
  }

  draw = (): void => {
    const { scene } = this;
    scene.scroll = this.element.scrollTop;
    this.range.textContent = `${duration(scene.to - scene.from)} from ${instant(Math.round(scene.from))}; ${
      counted(this.picture.lanes.length, "lane")}, ${counted(scene.rows.length, "row")}`;
    this.canvas.draw(scene);
  };

  // Returns whether the view has changed.
  show(start: number, length: number): boolean {
    const { scene } = this;
    const before = [scene.from, scene.to];
    const span = clamp(length, Math.min(LEAST_SPAN, this.span), this.span);
    scene.from = clamp(start, 0, this.span - span);
    scene.to = scene.from + span;
    this.draw();
    return before[0] !== scene.from || before[1] !== scene.to;
  }

  showAround(start: number, length: number): void {
    const span = Math.max(3 * length || SPAN_AROUND_A_POINT, LEAST_SPAN);
    this.show(start - (span - length) / 2, span);
  }

  // Zooms around a time, or else around the chosen slice if that is in view. Returns whether it could.
  zoom(factor: number, time?: number): boolean {
    const { from, to, chosen } = this.scene;
    const span = clamp((to - from) / factor, Math.min(LEAST_SPAN, this.span), this.span);
    if (Math.abs(span - (to - from)) < 0.01) return false;
    const middle = chosen ? startOf(chosen) + lengthOf(chosen) / 2 : -1;
    const around = time ?? (middle >= from && middle <= to ? middle : (from + to) / 2);
    return this.show(around - ((around - from) * span) / (to - from), span);
  }

  setOpen(lanes: Lane[]): void {
    const { scene } = this;
    scene.open = new Set(lanes);
    scene.rows = this.picture.lanes.flatMap((lane) => (scene.open.has(lane) ? lane.rows : lane.rows.slice(0, 1)));
    // A slice of a row that is hidden gives way to the one above it.
    const { chosen } = scene;
    const first = chosen?.row.lane.rows[0];
    if (chosen && first && !scene.rows.includes(chosen.row)) scene.chosen = nearest(first, startOf(chosen));
    const heightOf = (rows: number) => `${TOP + rows * ROW}px`;
    this.content.style.height = heightOf(scene.rows.length);
    this.element.style.height = this.canvas.element.style.height = heightOf(Math.min(scene.rows.length, this.mostRows));
    this.describe();
    this.draw();
  }

  toggle(lane: Lane): void {
    const { open } = this.scene;
    this.setOpen(open.has(lane) ? [...open].filter((other) => other !== lane) : [...open, lane]);
    if (!this.scene.open.has(lane) && lane.rows[0]) this.scrollTo(lane.rows[0]);
  }

  // Opens a lane, and chooses its slice that is nearest to the middle of the view.
  bringOut(lane: Lane): void {
    this.setOpen([...this.scene.open, lane]);
    this.scrollTo(lane.rows[Math.min(lane.rows.length, this.mostRows) - 1]);
    if (lane.rows[0]) this.choose(nearest(lane.rows[0], (this.scene.from + this.scene.to) / 2));
  }

  // Opens and scrolls whatever hides the slice's row.
  choose(slice: Slice | undefined): void {
    this.scene.chosen = undefined;
    if (slice && !this.scene.rows.includes(slice.row)) this.setOpen([...this.scene.open, slice.row.lane]);
    this.scene.chosen = slice;
    this.scrollTo(slice?.row);
    this.describe();
    this.draw();
  }

  // Moves the view as little as needed to hold a part of the chosen slice.
  follow(): void {
    const { from, to, chosen } = this.scene;
    if (!chosen || (startOf(chosen) < to && startOf(chosen) + lengthOf(chosen) > from)) return;
    this.show(startOf(chosen) + (startOf(chosen) < from ? lengthOf(chosen) : 0) - (to - from) / 2, to - from);
  }

  describe(slice = this.scene.chosen): void {
    const label = slice && this.picture.labels[slice.row.labels[slice.index] ?? 0];
    if (!slice || !label) return void (this.words.textContent = "Point at a slice, or use the arrow keys, to read it.");
    const [start, length, text] = [startOf(slice), lengthOf(slice), labelText(label)];
    readOut(this.words, `${length > 0 ? `${duration(length)} from` : "At"} ${instant(start)}`,
      `in ${slice.row.lane.title}: ${text}`, isCode(label) && !text.startsWith(label.text) ? label.text : "");
  }

  // All lanes start open if they fit on the screen. Otherwise only the first thread does, if it is alone or has calls.
  private firstOpen(): Lane[] {
    const { lanes, labels } = this.picture;
    if (lanes.reduce((sum, { rows }) => sum + rows.length, 0) <= this.mostRows) return lanes;
    const [first, second] = lanes.filter(({ tid }) => tid !== null);
    const hasCalls = first?.rows.some((row) => labels[row.labels[0] ?? 0]?.look === "call");
    return first && (hasCalls || !second) ? [first] : [];
  }

  private scrollTo(row: Row | undefined): void {
    if (!row) return;
    const top = this.scene.rows.indexOf(row) * ROW;
    this.element.scrollTop = clamp(this.element.scrollTop, top - (this.mostRows - 1) * ROW, top);
  }
}
