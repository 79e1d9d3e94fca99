import { Chart, type Point, ticks } from "./chart";
import { memorySection, type Series, type Thread } from "./data";
import { button, choice, hint, html, onKeys, readout } from "./dom";
import { bytes, clamp, count, counted, exact } from "./words";

const WINDOWS_IN_VIEW = 256;
const FEWEST_BUCKETS = 8;

const bucketAccesses = (series: Series): number => series.window * series.windows_per_bucket;

class WorkingSetView {
  readonly chart = new Chart("Working set over time. Plus and minus zoom, the arrows move, and 0 shows all.");
  readonly words = readout();
  private from = 0;
  private span = 0;

  constructor(private thread: Thread, private readonly lineBytes: number) {
    this.show(thread);
  }

  show(thread = this.thread): void {
    this.thread = thread;
    this.view(0, thread.accesses);
  }

  zoom(factor: number, around = this.from + this.span / 2): void {
    const span = clamp(this.span / factor, this.leastSpan(), this.thread.accesses);
    this.view(around - ((around - this.from) * span) / this.span, span);
  }

  move(share: number): void {
    this.view(this.from + share * this.span, this.span);
  }

  view(from: number, span: number): void {
    this.span = clamp(span, this.leastSpan(), this.thread.accesses);
    this.from = clamp(from, 0, this.thread.accesses - this.span);
    this.draw();
  }

  draw(pointer?: number): void {
    const all = this.thread.series;
    const series = all.find(({ window }) => window * WINDOWS_IN_VIEW >= this.span) ?? all.at(-1);
    if (!series) return;
    const width = bucketAccesses(series);
    const to = this.from + this.span;
    const first = Math.floor(this.from / width);
    const steps = (values: number[]): Point[] => values.slice(first, Math.ceil(to / width)).flatMap(
      (lines, i): Point[] => [first + i, first + i + 1].map((edge) => [edge * width, lines * this.lineBytes]));
    const greatest = steps(series.max ?? series.mean);
    const peak = Math.max(...greatest.map(([, value]) => value));

    const isClose = this.span < this.thread.accesses / 8;
    this.chart.axes({ from: this.from, to, ticks: ticks(this.from, to, 8), label: isClose ? exact : count },
      { from: 0, to: peak * 1.08, ticks: ticks(0, peak * 1.08, 5, true), label: bytes }, "Accesses of the thread");
    this.chart.line([...greatest, ...steps(series.min ?? series.mean.map(() => 0)).reverse()], "band");
    this.chart.line(steps(series.mean));
    let text = `Windows of ${counted(series.window, "access", "accesses")}; the most in view is ${bytes(peak)}.`;
    if (series.max) text += ` Each step is the mean of ${exact(series.windows_per_bucket)}, in a band of their range.`;
    const lines = pointer === undefined ? undefined : series.mean[Math.floor(pointer / width)];
    if (pointer !== undefined && lines !== undefined) this.chart.rule(pointer, bytes(lines * this.lineBytes), "cursor");
    this.words.textContent = text;
  }

  private leastSpan(): number {
    const finest = Math.min(...this.thread.series.map(bucketAccesses));
    return Math.min(finest * FEWEST_BUCKETS, this.thread.accesses);
  }
}

function followPointer(view: WorkingSetView): void {
  const { element } = view.chart;
  let start: number | undefined;
  element.onpointerdown = (event) => {
    start = view.chart.valueAt(event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    view.draw(view.chart.valueAt(event));
    if (start !== undefined) view.chart.rule(start, "", "cursor");
  };
  element.onpointerup = (event) => {
    const end = view.chart.valueAt(event);
    if (start !== undefined && start !== end) view.view(Math.min(start, end), Math.abs(end - start));
    start = undefined;
  };
  element.onpointerleave = () => view.draw();
  element.ondblclick = () => view.show();
}

export const workingSet = memorySection("working-set", "Working set", (memory) => {
  const threads = memory.working_set;
  if (!threads[0]) return null;
  const view = new WorkingSetView(threads[0], memory.line_size);
  const [zoomIn, zoomOut, showAll] = [() => view.zoom(2), () => view.zoom(0.5), () => view.show()];
  view.chart.element.tabIndex = 0;
  onKeys(view.chart.element, { "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": showAll,
    ArrowLeft: () => view.move(-0.25), ArrowRight: () => view.move(0.25) });
  followPointer(view);
  const names = threads.map(({ tid, program, accesses }) => `${tid} of ${program}: ${count(accesses)} accesses`);
  const which = threads.length < memory.threads ? `Thread (the busiest ${threads.length})` : "Thread";
  return [
    hint("How much memory one thread uses at a time. Drag to zoom, or use +, - and the arrow keys; " +
      "the window shrinks with the view."),
    html("div", { class: "controls" },
      threads.length > 1 && choice(which, names, (index) => view.show(threads[index])),
      button("Zoom in", zoomIn), button("Zoom out", zoomOut), button("Show all", showAll)),
    view.chart.element, view.words,
  ];
});
