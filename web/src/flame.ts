// Call paths as an icicle: callees hang under their caller, as wide as their cost.
import { CallTree, labelOf, type Matches, type Path } from "./call-tree";
import { textColumn } from "./columns";
import type { Flame, FlameFunction } from "./data";
import { button, controls, cutNote, hint, html, labelled, onKeys, readOut, readout, searchBox, select } from "./dom";
import { link, register, step, type View } from "./history";
import { table } from "./table";
import { counted, duration, exact, percent } from "./words";

const ROW_PIXELS = 21;
const LEAST_SHARE = 0.002;
const MATCHES_LISTED = 5;
const CALLERS_LISTED = 6;

export interface FlameMetric {
  name: string; // It follows a value: "3 ms of stall", "12 accesses".
  isTime: boolean;
}

interface Options {
  metrics: [FlameMetric, ...FlameMetric[]];
  rowLink?(code: FlameFunction, text: string): Node | string; // leads to the function's row, if there is one
  blockedMetric?: number; // the part of the first metric in which threads were blocked, which is drawn in blue
}

interface State {
  metric: number;
  zoomed: number;
  search: string;
}

function hueOf(name: string): number {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return 12 + (hash % 40);
}

const amount = (value: number, { name, isTime }: FlameMetric): string =>
  (isTime ? `${duration(value)} of ${name}` : `${exact(value)} ${name}`);

class FlameView implements View<State> {
  readonly area = html("div", { class: "flame", role: "group", "aria-label": "Call paths" });
  readonly words = readout();
  readonly found = html("div", { class: "matches", role: "status" });
  readonly search = searchBox("Find a function");
  readonly metricChooser: HTMLSelectElement;
  private state: State = { metric: 0, zoomed: -1, search: "" };
  private readonly boxes = new Map<Path, HTMLElement>(); // They are kept, so that the focus can return to one.
  private shown = new Set<Path>();
  private matches: Matches | null = null;
  private chosen: Path;

  constructor(private readonly tree: CallTree, private readonly options: Options) {
    this.chosen = tree.root;
    this.metricChooser = select(options.metrics.map(({ name }) => name), (metric) => this.change({ metric, zoomed: -1 }));
    this.search.oninput = () => this.change({ search: this.search.value }, true);
    onKeys(this.search, { Enter: this.nextMatch });
    const beside = (distance: number) => () => {
      const siblings = this.shownUnder(this.chosen.parent);
      this.focus(siblings[siblings.indexOf(this.chosen) + distance]);
    };
    onKeys(this.area,
      { ArrowUp: () => this.focus(this.chosen.parent), ArrowDown: () => this.focus(this.shownUnder(this.chosen)[0]),
      ArrowLeft: beside(-1), ArrowRight: beside(1), Escape: () => this.zoom(tree.root) });
    this.area.onpointerleave = (event) => event.pointerType === "mouse" && this.describe(this.chosen);
    this.restore(this.state);
  }

  save = (): State => this.state;

  restore(state: State): void {
    this.state = state;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.metricChooser.selectedIndex = state.metric;
    // A text in quotes is a whole name.
    const text = state.search.toLowerCase();
    const whole = /^"(.+)"$/s.exec(state.search)?.[1];
    const isMatch = (code: FlameFunction) => (whole !== undefined ? !code.is_inlined && labelOf(code) === whole
      : code.name.toLowerCase().includes(text) || labelOf(code).toLowerCase().includes(text));
    this.matches = text ? this.tree.search(isMatch, state.metric) : null;
    this.found.replaceChildren(...(this.matches ? this.matchesInWords(this.matches) : []));
    this.draw();
  }

  visit(key: string): HTMLElement | undefined {
    const query = new URLSearchParams(key);
    const metric = Number(query.get("metric"));
    this.restore({ metric: metric in this.options.metrics ? metric : 0, zoomed: Number(query.get("path") ?? -1),
      search: query.get("find") ?? "" });
    return query.has("path") ? this.boxes.get(this.zoomed) : this.search;
  }

  // Zooms to each match in turn, the heaviest first, and then starts again.
  nextMatch = (): void => {
    const paths = [...this.matches?.paths ?? []].sort((a, b) => this.valueOf(b) - this.valueOf(a));
    const next = paths[(paths.indexOf(this.zoomed) + 1) % paths.length];
    if (!next) return;
    this.change({ zoomed: next.number });
    this.boxes.get(next)?.scrollIntoView({ block: "nearest" });
  };

  private get zoomed(): Path {
    return this.tree.paths[this.state.zoomed] ?? this.tree.root;
  }

  private valueOf = (path: Path): number => this.tree.valueOf(path, this.state.metric);
  private share = (value: number): string => percent(value, this.valueOf(this.tree.root));
  private byWeight = (paths: Path[]): Path[] => [...paths].sort((a, b) => this.valueOf(b) - this.valueOf(a));
  private shownUnder = (path?: Path): Path[] => this.byWeight(path?.children.filter((child) => this.shown.has(child)) ?? []);

  private blockedIn(path: Path): number {
    const { blockedMetric } = this.options;
    return blockedMetric === undefined ? 0 : this.tree.valueOf(path, blockedMetric);
  }

  private change(part: Partial<State>, isGesture = false): void {
    const focused = document.activeElement;
    this.restore({ ...this.state, ...part });
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    const { metric, zoomed, search } = this.state;
    const query = { ...(metric > 0 && { metric: String(metric) }), ...(zoomed >= 0 && { path: String(zoomed) }),
      ...(search && { find: search }) };
    step(this.area, new URLSearchParams(query).toString(), isGesture);
  }

  private zoom(path: Path): void {
    if (path !== this.zoomed) this.change({ zoomed: path.number });
    this.focus(path);
  }

  private focus(path: Path | undefined): void {
    if (path) this.boxes.get(path)?.focus();
  }

  private choose(path: Path): void {
    this.boxes.get(this.chosen)?.setAttribute("tabindex", "-1");
    this.boxes.get(path)?.setAttribute("tabindex", "0");
    this.describe((this.chosen = path));
  }

  private describe(path: Path): void {
    const [value, label, name] = [this.valueOf(path), labelOf(path.function), path.function?.name ?? ""];
    const metric = this.options.metrics[this.state.metric] ?? this.options.metrics[0];
    const whole = this.blockedIn(this.tree.root);
    const blocked = whole > 0 && whole < this.valueOf(this.tree.root)
      ? `, ${percent(this.blockedIn(path), value)} of it blocked,` : "";
    readOut(this.words, `${amount(value, metric)} (${this.share(value)})${blocked}`,
      path.parent ? `in ${label} and its callees.` : "in all.",
      label.startsWith(name) || name === "[unknown]" ? "" : name);
  }

  private matchesInWords({ functions, least, most }: Matches): Node[] {
    const totalOf = (code: FlameFunction) => code.totals[this.state.metric] ?? 0;
    const isRange = this.share(least) !== this.share(most);
    const listed = [...functions].sort((a, b) => totalOf(b) - totalOf(a)).slice(0, MATCHES_LISTED);
    const held = (isRange ? `between ${this.share(least)} and ` : "") + this.share(most);
    const summary = functions.size === 0 ? "No function in the page matches."
      : `Matches hold ${held}, in ${counted(functions.size, "function")}.`;
    return [
      html("p", {}, html("b", {}, summary),
        isRange && " Some of their paths were cut, and those may lie inside each other."),
      html("ul", {}, ...listed.map((code) => html("li", { title: code.name }, `${this.share(totalOf(code))} `,
        this.options.rowLink?.(code, labelOf(code)) ?? labelOf(code))),
      functions.size > listed.length && html("li", {}, `and ${exact(functions.size - listed.length)} more`)),
    ];
  }

  private place(path: Path, depth: number, left: number, width: number): void {
    let box = this.boxes.get(path);
    if (!box) {
      this.boxes.set(path, (box = button(labelOf(path.function), () => this.zoom(path))));
      box.tabIndex = -1;
      box.style.setProperty("--hue", String(hueOf(path.function?.name ?? "")));
      box.style.setProperty("--blocked", `${(100 * this.blockedIn(path)) / (this.valueOf(path) || 1)}%`);
      box.onpointerenter = () => this.describe(path);
      box.onfocus = () => this.choose(path);
    }
    box.className = path.function && this.matches?.functions.has(path.function) ? "found" : "";
    Object.assign(box.style, { top: `${depth * ROW_PIXELS}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    this.shown.add(path);
    this.area.append(box);
  }

  private draw(): void {
    this.shown = new Set();
    this.area.replaceChildren();
    const stack = this.tree.stackOf(this.zoomed);
    stack.slice(0, -1).forEach((caller, depth) => this.place(caller, depth, 0, 1));
    const widthOf = (path: Path) => (path === this.zoomed ? 1 : this.valueOf(path) / (this.valueOf(this.zoomed) || 1));
    const waiting: [Path, number, number][] = [[this.zoomed, stack.length - 1, 0]];
    let rows = 0;
    for (const [path, depth, start] of waiting) {
      this.place(path, depth, start, widthOf(path));
      rows = depth + 1;
      let left = start;
      for (const child of this.byWeight(path.children.filter((one) => widthOf(one) >= LEAST_SHARE))) {
        waiting.push([child, depth + 1, left]);
        left += widthOf(child);
      }
    }
    // A match that is too narrow to draw marks the nearest caller that is drawn.
    for (const match of this.matches?.paths ?? []) {
      let holder: Path | undefined = match;
      while (holder && !this.shown.has(holder)) holder = holder.parent;
      if (holder && holder !== match) this.boxes.get(holder)?.classList.add("holds");
    }
    this.area.style.height = `${rows * ROW_PIXELS}px`;
    this.choose(this.zoomed);
  }
}

function heaviestPaths(section: string, tree: CallTree, metric: FlameMetric): HTMLElement {
  type Row = Flame["heaviest"][number];
  const namesOf = ({ path }: Row) =>
    tree.stackOf(tree.paths[path] ?? tree.root).slice(1).reverse().map((frame) => labelOf(frame.function));
  const whole = tree.valueOf(tree.root, 0);
  return table<Row>(`heaviest paths of ${metric.name}`, [
    textColumn("Heaviest paths, innermost first", (row) => namesOf(row).join(" < "),
      (row) => link(section, `path=${row.path}`, namesOf(row).slice(0, CALLERS_LISTED).join(" < "))),
    { title: "Share", value: (row) => row.self, format: (value) => percent(value, whole) },
    { title: "Without callees", value: (row) => row.self, format: (value) => amount(value, metric) },
  ], tree.flame.heaviest.slice(0, MATCHES_LISTED));
}

// The key that searches a flame graph for one function.
export const findKey = (label: string): string => new URLSearchParams({ find: `"${label}"` }).toString();

export function flameGraph(section: string, flame: Flame, options: Options): Node[] {
  const tree = new CallTree(flame);
  const view = new FlameView(tree, options);
  register(view, section);
  const { paths_left_out: paths, functions_left_out: functions } = flame;
  return [
    hint("Each box is a function, under the one that called it. A click or Enter zooms, the arrow keys move, and Escape " +
      "shows all. A box under 0.2% of the width appears when you zoom; a line under a box means that it hides a match."),
    controls(options.metrics.length > 1 && labelled("Width", view.metricChooser), view.search,
      button("Next match", view.nextMatch)),
    view.found,
    html("div", { class: "figure" }, html("div", { class: "scroll tall" }, view.area), view.words),
    ...(paths > 0 ? [cutNote(`The lightest ${counted(paths, "path")} did not fit in the page. They still count in their ` +
      "callers, and in a search.")] : []),
    ...(functions > 0
      ? [cutNote(`The lightest ${counted(functions, "function")} did not fit, and no search finds them.`)] : []),
    ...(flame.heaviest.length > 0 ? [heaviestPaths(section, tree, options.metrics[0])] : []),
  ];
}
