// How much memory each thread uses at a time. The window is chosen apart from the zoom.
import { Chart, type Point, ticks } from "./chart";
import { button, controls, cutNote, hint, html, labelled, onGestures, onKeys, readout, select, setOptions } from "./dom";
import { register, step, type View } from "./history";
import type { Series, WorkingSets } from "./memory-data";
import { memorySection } from "./report";
import { bytes, clamp, count, counted, exact } from "./words";

const FEWEST_STEPS = 2;
const FEWEST_WINDOWS = 16; // A window that fits into the run less often than this blurs its phases.
const FEWEST_LEVEL_WINDOWS = 8; // That is worth it only if the size levels off there.
const LEVEL_GROWTH = 1.25;

const stepAccesses = (series: Series): number => series.window * series.windows_per_step;
const accessesInWords = (accesses: number): string => counted(accesses, "access", "accesses");

// The window after the last doubling that makes the working set much larger: there a loop's whole data is seen. If the
// size never levels off, as in a stream, it is a window that leaves about a hundred steps.
function levelWindow({ series, accesses }: WorkingSets): number {
  // A last step that is not whole would pass for a size that has levelled off.
  const means = series.map((one) => {
    const whole = one.mean.slice(0, Math.max(Math.floor(accesses / stepAccesses(one)), 1));
    return whole.reduce((sum, lines) => sum + lines, 0) / whole.length;
  });
  const grows = (i: number) => (means[i] ?? 0) > LEVEL_GROWTH * (means[i - 1] ?? Infinity);
  const largest = (windows: number) => series.filter(({ window }) => window * windows <= accesses).length - 1;
  let i = largest(FEWEST_WINDOWS);
  while (grows(i) && grows(i + 1) && i < largest(FEWEST_LEVEL_WINDOWS)) i++;
  if (grows(i) && grows(i + 1)) return series[Math.max(largest(FEWEST_WINDOWS) - 2, 0)]?.window ?? 1;
  while (i >= 0 && !grows(i)) i--;
  return (series[i + 1] ?? series[i])?.window ?? 1;
}

interface State {
  thread: number;
  window: number;
  from: number;
  to: number;
}

class WorkingSetView implements View<State> {
  readonly chart = new Chart("Working set over time. The arrow keys choose a step, plus and minus zoom, and 0 shows all.",
    () => this.draw());
  readonly words = readout();
  readonly threadChooser: HTMLSelectElement;
  readonly windowChooser = select([], (index) => this.change({ window: this.thread.series[index]?.window ?? 1 }));
  private state: State = { thread: -1, window: 1, from: 0, to: 1 };
  private cursor: number | undefined; // an access

  constructor(private readonly threads: [WorkingSets, ...WorkingSets[]], private readonly lineBytes: number) {
    const names = threads.map((thread) => `${thread.name}: ${bytes(thread.footprint_lines * lineBytes)} touched`);
    this.threadChooser = select(names, (index) => this.change(this.startOf(index)));
    this.restore(this.startOf(threads.reduce((best, { accesses }, i) =>
      (accesses > (threads[best]?.accesses ?? 0) ? i : best), 0)));
    this.listen();
  }

  save = (): State => this.state;

  restore(state: State): void {
    const isOtherThread = state.thread !== this.state.thread;
    this.state = state;
    const { accesses, series } = this.thread;
    const span = clamp(state.to - state.from, Math.min(FEWEST_STEPS * stepAccesses(this.series), accesses), accesses);
    const from = Math.round(clamp((state.from + state.to - span) / 2, 0, accesses - span));
    this.state = { ...state, from, to: from + Math.round(span) };
    if (isOtherThread) {
      setOptions(this.windowChooser, series.map(({ window }) => accessesInWords(window)));
      this.cursor = undefined;
    }
    this.threadChooser.selectedIndex = state.thread;
    this.windowChooser.selectedIndex = series.indexOf(this.series);
    this.draw();
  }

  visit(key: string): HTMLElement | undefined {
    const query = new URLSearchParams(key);
    const index = this.threads.findIndex(({ name }) => name === query.get("thread"));
    if (index < 0) return undefined;
    const state = this.startOf(index);
    for (const name of ["window", "from", "to"] as const) state[name] = Number(query.get(name)) || state[name];
    this.restore(state);
    return this.chart.element;
  }

  zoom(factor: number): void {
    const { from, to } = this.state;
    const around = clamp(this.cursor ?? (from + to) / 2, from, to);
    this.change({ from: around - (around - from) / factor, to: around + (to - around) / factor }, true);
  }

  showAll = (): void => this.change({ from: 0, to: this.thread.accesses });

  private get thread(): WorkingSets {
    return this.threads[this.state.thread] ?? this.threads[0];
  }

  private get series(): Series {
    const all = this.thread.series;
    return all.find(({ window }) => window >= this.state.window) ?? all.at(-1) ??
      { window: 1, windows_per_step: 1, mean: [] };
  }

  private startOf(index: number): State {
    const thread = this.threads[index] ?? this.threads[0];
    return { thread: index, window: levelWindow(thread), from: 0, to: thread.accesses };
  }

  private change(part: Partial<State>, isGesture = false): void {
    this.restore({ ...this.state, ...part });
    const { window, from, to } = this.state;
    step(this.chart.element, `${threadKey(this.thread.name)}&window=${window}&from=${from}&to=${to}`, isGesture);
  }

  private move(accesses: number): void {
    this.change({ from: this.state.from + accesses, to: this.state.to + accesses }, true);
  }

  private point(access: number): void {
    this.cursor = clamp(access, 0, this.thread.accesses - 1);
    const beyond = this.cursor - clamp(this.cursor, this.state.from, this.state.to);
    if (beyond !== 0) this.move(beyond);
    else this.draw();
  }

  private listen(): void {
    const { chart } = this;
    const by = (steps: number) => () => this.point(this.cursor === undefined
      ? this.state.from + stepAccesses(this.series) / 2 : this.cursor + steps * stepAccesses(this.series));
    const pan = (share: number) => () => this.move(share * (this.state.to - this.state.from));
    onKeys(chart.element, { "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(0.5), "0": this.showAll,
      ArrowLeft: by(-1), ArrowRight: by(1), PageUp: by(-20), PageDown: by(20),
      "Shift+ArrowLeft": pan(-0.25), "Shift+ArrowRight": pan(0.25) });
    const point = (event: PointerEvent) => this.point(chart.valueAt(event));
    onGestures(chart.element, {
      hover: point,
      click: point,
      drag: (start, now) => {
        point(now);
        chart.rule(chart.valueAt(start), "", "cursor");
      },
      drop: (start, now) => {
        const ends = [chart.valueAt(start), chart.valueAt(now)];
        this.cursor = undefined;
        this.change({ from: Math.min(...ends), to: Math.max(...ends) });
      },
    });
    chart.element.ondblclick = this.showAll;
  }

  private draw(): void {
    const { series, state: { from, to } } = this;
    const width = stepAccesses(series);
    const first = Math.floor(from / width);
    const inView = (values: number[]) => values.slice(first, Math.ceil(to / width)).map((lines) => lines * this.lineBytes);
    const steps = (values: number[]): Point[] =>
      inView(values).flatMap((size, i) => [first + i, first + i + 1].map((edge): Point => [edge * width, size]));
    const peak = Math.max(...inView(series.max ?? series.mean));
    const sizes = inView(series.mean).sort((a, b) => a - b);

    const isClose = to - from < this.thread.accesses / 8;
    this.chart.axes({ from, to, ticks: ticks(from, to, 8), label: isClose ? exact : count },
      { from: 0, to: peak * 1.08, ticks: ticks(0, peak * 1.08, 5, true), label: bytes }, "Accesses of the thread");
    this.chart.line([...steps(series.max ?? series.mean), ...steps(series.min ?? series.mean.map(() => 0)).reverse()],
      "band");
    this.chart.line(steps(series.mean));
    this.words.replaceChildren(html("b", {}, bytes(sizes[Math.floor(sizes.length / 2)] ?? 0)),
      ` is the median in view and ${bytes(peak)} the most, in windows of ${accessesInWords(series.window)}.`,
      series.max ? ` Each step is the mean of ${exact(series.windows_per_step)} windows, in a band of their range.` : "",
      html("br"), this.cursorWords());
  }

  private cursorWords(): string {
    if (this.cursor === undefined) return "Point at a step, or use the arrow keys, for its size.";
    const { mean, min, max } = this.series;
    const index = Math.floor(this.cursor / stepAccesses(this.series));
    const size = (values: number[]) => bytes((values[index] ?? 0) * this.lineBytes);
    this.chart.rule(this.cursor, "", "cursor");
    return `From access ${exact(index * stepAccesses(this.series))}: ${size(mean)}${
      min && max ? ` (${size(min)} to ${size(max)})` : ""}.`;
  }
}

export const threadKey = (name: string): string => new URLSearchParams({ thread: name }).toString();

export const workingSet = memorySection("working-set", "Working set", (memory) => {
  const [first, ...others] = [...memory.working_sets].sort((a, b) =>
    (memory.processes_in_words ? a.row - b.row : a.name.localeCompare(b.name, "en", { numeric: true })));
  if (!first) return null;
  const view = new WorkingSetView([first, ...others], memory.line_size);
  register(view, "working-set");
  const all = memory.threads;
  return [
    hint("The memory that one thread uses in each window of its accesses. The window starts where the size levels off, " +
      "if it does. Drag to zoom; + and - zoom too, and Shift with an arrow key moves the view."),
    controls(all > 1 && labelled("Thread", view.threadChooser), labelled("Window", view.windowChooser),
      button("Zoom in", () => view.zoom(2)), button("Zoom out", () => view.zoom(0.5)), button("Show all", view.showAll)),
    view.chart.element, view.words,
    ...(others.length + 1 < all
      ? [cutNote(`The page holds the working sets of the busiest ${exact(others.length + 1)} of ${exact(all)} threads.`)]
        : []),
  ];
});
